name: clawrun
description: Review a pull request with clawrun, publish the verdict, and keep the state for the next job.

inputs:
  command:
    description: One of review, respond (to the /clawrun commands in comments) and build (only put the binary in the cache).
    default: review
  since:
    description: Review what changed since this ref. Empty reviews every feature that is due.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  root:
    description: The folder to review.
    default: .
  fail-on:
    description: Fail on a finding of this severity or worse, or on an incomplete review. none only advises, with a green status.
    default: high
  gate-by-status:
    description: Whether the step passes once the commit status has the verdict, true or false. A dismissal can then clear the gate.
    default: "false"
  lanes:
    description: Review lanes, separated by commas.
    default: ""
  verify:
    description: Whether a second pass checks each finding, true or false.
    default: "false"
  max-calls:
    description: The most calls to the reviewer.
    default: ""
  max-tokens:
    description: The most tokens to spend on one push, which is 3 million by default.
    default: ""
  max-cost:
    description: The most US dollars to spend.
    default: ""
  deadline:
    description: When to stop and report. Keep it below the job's timeout.
    default: 20m
  format:
    description: The report file's format, one of markdown, json, sarif and html.
    default: html
  publish:
    description: Whether to post comments and a commit status, true or false.
    default: "true"
  token:
    description: The token to publish with.
    default: ${{ github.token }}
  state-key:
    description: Tells apart the state of jobs that share an id and a root, such as those of a matrix.
    default: default

outputs:
  report:
    description: The path of the report file. Only the command review has one.
    value: ${{ steps.prepare.outputs.report }}

runs:
  using: composite
  steps:
    - name: Prepare
      id: prepare
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ROOT: ${{ inputs.root }}
        FORMAT: ${{ inputs.format }}
        STATE_KEY: ${{ inputs.state-key }}
      run: exec bash "$GITHUB_ACTION_PATH/prepare.sh"

    # A pull request sees only its own caches and those of its base and the default branch.
    # So it finds the binary only if a job there has saved it: see the command build.
    - name: Restore the binary
      id: binary
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.binary }}
        key: clawrun-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.source-digest }}

    - name: Install Go
      if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false

    - name: Build the binary
      id: build
      if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      env:
        BINARY: ${{ steps.prepare.outputs.binary }}
        CGO_ENABLED: "0"
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH/../.." -buildvcs=false -o "$BINARY" ./cmd/clawrun

    - name: Save the binary
      if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.binary }}
        key: ${{ steps.binary.outputs.cache-primary-key }}

    # A cache cannot be overwritten, so each attempt saves its own and the next restores the newest.
    - name: Restore the state
      id: state
      if: inputs.command != 'build'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.prepare.outputs.state }}
        key: clawrun-state-${{ steps.prepare.outputs.scope }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: clawrun-state-${{ steps.prepare.outputs.scope }}-

    # A cancellation signals only the step's own process, hence exec.
    - name: Review
      id: review
      if: inputs.command != 'build'
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        UPSTREAM_EVENT: ${{ github.event.workflow_run.event }}
        BINARY: ${{ steps.prepare.outputs.binary }}
        STATE: ${{ steps.prepare.outputs.state }}
        REPORT: ${{ steps.prepare.outputs.report }}
        ROOT: ${{ inputs.root }}
        SINCE: ${{ inputs.since }}
        FAIL_ON: ${{ inputs.fail-on }}
        GATE_BY_STATUS: ${{ inputs.gate-by-status }}
        LANES: ${{ inputs.lanes }}
        VERIFY: ${{ inputs.verify }}
        MAX_CALLS: ${{ inputs.max-calls }}
        MAX_TOKENS: ${{ inputs.max-tokens }}
        MAX_COST: ${{ inputs.max-cost }}
        DEADLINE: ${{ inputs.deadline }}
        FORMAT: ${{ inputs.format }}
        PUBLISH: ${{ inputs.publish }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec bash "$GITHUB_ACTION_PATH/review.sh"

    # actions/cache on its own saves only after a job that succeeded. These three events have the default
    # branch's cache, which github.com lets them only read, and from where one pull request's state would reach all others.
    - name: Save the state
      id: save
      if: >-
        always() && steps.state.outputs.cache-primary-key != '' &&
        !contains(fromJSON('["issue_comment", "workflow_run", "pull_request_target"]'), github.event_name)
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.prepare.outputs.state }}
        key: ${{ steps.state.outputs.cache-primary-key }}
