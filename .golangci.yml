version: "2"

run:
  tests: true
  timeout: 15m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/paddock-app/paddock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asciicheck
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gochecknoglobals
    - gochecknoinits
    - gocognit
    - gocritic
    - godox
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - noctx
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
    - zerologlint

  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: file-length-limit
          arguments: [{max: 500}]

    # Imports point one way. docs/architecture.md has the picture.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: github.com/pkg/errors, desc: use the standard errors package}
            - {pkg: github.com/stretchr/testify, desc: use testing and go-cmp}
        product:
          files: ["!$test", "!**/internal/testenv/**", "!**/internal/fakemodel/**", "!**/*test/*.go"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/testenv, desc: only tests may import it}
            - {pkg: github.com/paddock-app/paddock/internal/fakemodel, desc: only tests may import it}
        stand-in:
          files: ["!$test", "!**/internal/demo/**", "!**/internal/fakehub/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/fakehub, desc: the local GitHub is for the demo and tests}
        confinement:
          files: ["!$test", "**/sandbox/**", "**/internal/policy/**", "**/internal/gateway/**", "**/internal/secret/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/webhook, desc: confinement knows nothing of webhooks}
            - {pkg: github.com/paddock-app/paddock/roles, desc: confinement knows nothing of roles}
            - {pkg: github.com/paddock-app/paddock/internal/config, desc: confinement is given values and reads no file}
            - {pkg: github.com/paddock-app/paddock/internal/store, desc: confinement knows nothing of the store}
            - {pkg: github.com/paddock-app/paddock/internal/runner, desc: the runner is built on these packages}
        offline:
          files: ["!$test", "**/internal/runner/**", "**/internal/agent/**", "**/internal/report/**", "**/internal/markdown/**", "**/internal/workspace/**"]
          deny:
            - {pkg: github.com/google/go-github, desc: this package does not call GitHub's API}
            - {pkg: github.com/paddock-app/paddock/internal/hub, desc: this package does not call GitHub's API}
            - {pkg: github.com/riverqueue/river, desc: this package knows nothing of the queue}
            - {pkg: github.com/paddock-app/paddock/internal/store, desc: this package knows nothing of the store}
        # A report names a token's permissions, so it is not among these.
        tokenless:
          files: ["!$test", "**/internal/runner/**", "**/internal/agent/**", "**/internal/workspace/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/tokens, desc: this package is handed its tokens}
        jobs:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/service/**", "!**/internal/demo/**", "!**/internal/dispatch/**", "!**/internal/session/**", "!**/internal/publish/**", "!**/internal/configcheck/**", "!**/internal/operator/**", "!**/internal/web/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/service, desc: the service is built on this package}
            - {pkg: github.com/paddock-app/paddock/internal/dispatch, desc: the jobs are built on this package}
            - {pkg: github.com/paddock-app/paddock/internal/session, desc: the jobs are built on this package}
            - {pkg: github.com/paddock-app/paddock/internal/publish, desc: the jobs are built on this package}
        docker:
          files: ["!$test", "!**/sandbox/**", "!**/internal/hostimage/**"]
          deny:
            - {pkg: github.com/docker/docker, desc: only the sandbox talks to the engine}

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [noctx, gocognit]
      # A value computed once on first use is a constant that keeps start-up cheap.
      - linters: [gochecknoglobals]
        source: sync\.OnceValues?\(
