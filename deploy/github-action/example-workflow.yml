# Copy this to .github/workflows/review.yml in the repository to review.
# To gate merges, require the commit status clawrun, and not this workflow's job.
name: Review

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, closed]
  merge_group:
  issue_comment:
    types: [created, edited]
  pull_request_review:
    types: [submitted, edited]
  pull_request_review_comment:
    types: [created, edited]
  push:
    branches: [main] # The default branch.

permissions:
  contents: write # GitHub wants this for resolving a thread. With read, threads stay open.
  pull-requests: write
  statuses: write

jobs:
  review:
    # A new base is an edit. A pull request that is closed takes its status back from others with the same head.
    # A comment may be for us if it has a command or a mention, or is a reply.
    if: >-
      github.event_name == 'merge_group' ||
      github.event_name == 'pull_request' && !github.event.pull_request.merged &&
      (github.event.action != 'edited' || github.event.changes.base) ||
      (github.event.pull_request || github.event.issue.pull_request) && (github.event.comment.in_reply_to_id ||
      contains(github.event.comment.body || github.event.review.body, 'clawrun') ||
      contains(github.event.comment.body || github.event.review.body, '@github-actions'))
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # A new push cancels the review of the old one, whose answers are kept. Comments take turns.
    concurrency:
      group: clawrun-${{ (github.event.comment || github.event.review) && 'comment' || 'review' }}-${{ github.event.pull_request.number || github.event.issue.number || github.sha }}
      cancel-in-progress: ${{ !github.event.comment && !github.event.review }}
    steps:
      # A comment's job has your secrets even for a fork, so add no step that runs what is checked out.
      - uses: actions/checkout@v5
        with:
          # The head, not the test merge, so that comments land on the right lines.
          ref: ${{ github.event.issue && format('refs/pull/{0}/head', github.event.issue.number) || github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      # Name your own copy of the clawrun repository, here and below, and pin it to a commit.
      - id: clawrun
        uses: YOUR-ORG/clawrun/deploy/github-action@main
        with:
          command: ${{ (github.event.comment || github.event.review || github.event.action == 'closed') && 'respond' || 'review' }}
          fail-on: high
          gate-by-status: true
          deadline: 20m
        env:
          CLAWPATCH_PROVIDER: gateway
          CLAWPATCH_MODEL: ${{ vars.REVIEW_MODEL }}
          OPENAI_BASE_URL: ${{ vars.OPENAI_BASE_URL }}
          # Dependabot's runs see only Dependabot secrets, so store the key there too.
          GATEWAY_API_KEY: ${{ secrets.GATEWAY_API_KEY }}

      - if: always() && steps.clawrun.outputs.report != ''
        uses: actions/upload-artifact@v6
        with:
          name: clawrun-report-${{ github.run_attempt }}
          path: ${{ steps.clawrun.outputs.report }}

  # Every pull request can use a binary that the default branch has cached, and builds none of its own.
  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions: {}
    steps:
      - uses: YOUR-ORG/clawrun/deploy/github-action@main
        with:
          command: build
