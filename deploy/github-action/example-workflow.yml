# Copy this to .github/workflows/review.yml in the repository to review.
name: Review

on: pull_request

permissions:
  contents: read
  pull-requests: write
  statuses: write

# A new push cancels the review of the old one. The answers that it had are kept.
concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          # The head, not the test merge, so that comments land on the right lines.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      # Name your own copy of the clawrun repository, and pin it to a commit.
      - id: clawrun
        uses: YOUR-ORG/clawrun/deploy/github-action@main
        with:
          fail-on: high
          deadline: 20m
        env:
          CLAWPATCH_PROVIDER: gateway
          CLAWPATCH_MODEL: ${{ vars.REVIEW_MODEL }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          GATEWAY_API_KEY: ${{ secrets.GATEWAY_API_KEY }}

      - if: always() && steps.clawrun.outputs.report != ''
        uses: actions/upload-artifact@v4
        with:
          name: clawrun-report-${{ github.run_attempt }}
          path: ${{ steps.clawrun.outputs.report }}
