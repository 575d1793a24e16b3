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
        # Imports run one way: workflow, review, fix, ask, session, and then everything else.
        only-workflow-imports-review:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/review, desc: only workflow starts a review}
        fix-is-below-review:
          files: ["${config-path}/internal/**", "!${config-path}/internal/review/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/fix, desc: only review and workflow use fix}
        ask-is-below-fix:
          files: ["${config-path}/internal/**", "!${config-path}/internal/review/**", "!${config-path}/internal/fix/**", "!${config-path}/internal/pullrequest/**", "!${config-path}/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/ask, desc: only the steps of a command pay}
        session-is-below-ask:
          files: ["${config-path}/internal/**", "!${config-path}/internal/review/**", "!${config-path}/internal/fix/**", "!${config-path}/internal/ask/**", "!${config-path}/internal/pullrequest/**", "!${config-path}/internal/server/repos/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/session, desc: lower packages take narrow inputs}
        findings-is-pure:
          files: ["${config-path}/internal/findings/**", "!$test"]
          deny:
            - {pkg: github.com/clawrun/clawrun/internal/provider, desc: findings runs nothing}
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
