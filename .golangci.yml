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
          files: ["${config-path}/internal/**", "!${config-path}/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/clawrun/clawrun/workflow
              desc: workflow calls these packages, not the reverse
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
