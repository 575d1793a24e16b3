version: "2"

run:
  build-tags: [agents]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - wastedassign
  settings:
    errorlint:
      # Wrapping with %v is sometimes the point: it keeps a cause from deciding an exit code.
      errorf: false
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        state-stands-alone:
          files: ["${config-path}/state/**", "!$test"]
          list-mode: lax
          allow: [github.com/clawrun/clawrun/state]
          deny:
            - pkg: github.com/clawrun/clawrun
              desc: state imports none of the rest
        steps-do-not-import-the-run:
          files: ["${config-path}/internal/**", "!${config-path}/internal/server/**", "!${config-path}/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/clawrun/clawrun/workflow
              desc: workflow calls these packages, not the reverse
        # Imports run one way: workflow, pullrequest and eval, review, pipeline and fix, history, session, and then everything else.
        review-is-near-the-top:
          files: ["${config-path}/internal/**", "!${config-path}/internal/pullrequest/**", "!${config-path}/internal/eval/**", "!$test"]
          deny:
            - {pkg: "github.com/clawrun/clawrun/internal/review$", desc: "only workflow, a CI job and eval start a review"}
        fix-is-below-review:
          files: ["${config-path}/internal/**", "!${config-path}/internal/review/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/fix, desc: only review and workflow use fix}
        ask-takes-values:
          files: ["${config-path}/internal/ask/**", "${config-path}/internal/change/**", "${config-path}/internal/prompt/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/session, desc: lower packages take narrow inputs}
        session-is-at-the-bottom:
          files: ["${config-path}/internal/session/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/ask, desc: "a session is settings, checkout and store"}
            - {pkg: github.com/clawrun/clawrun/internal/findings, desc: "a session is settings, checkout and store"}
        findings-is-pure:
          files: ["${config-path}/internal/findings/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/provider, desc: findings runs nothing}
            - {pkg: github.com/clawrun/clawrun/internal/session, desc: findings takes values}
            - {pkg: github.com/clawrun/clawrun/internal/proc, desc: findings runs nothing}
            - {pkg: github.com/clawrun/clawrun/internal/git, desc: findings runs nothing}
        flags-stay-in-cmd:
          files: ["!${config-path}/cmd/**", "!$test"]
          deny:
            - pkg: github.com/spf13
              desc: only cmd knows about flags
        test-tools-stay-in-tests:
          files: ["!${config-path}/test/**", "!$test"]
          deny:
            - pkg: github.com/clawrun/clawrun/test
              desc: the binary must not link test helpers
            - pkg: github.com/testcontainers
              desc: the binary must not link test helpers
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
