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

    # Imports point one way: each rule denies a folder to those below it. docs/architecture.md has the picture.
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: github.com/pkg/errors, desc: use the standard errors package}
            - {pkg: github.com/stretchr/testify, desc: use testing and go-cmp}
        cli:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/cli, desc: imports point down}
        service:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/service, desc: imports point down}
        jobs:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/jobs, desc: imports point down}
        store:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/store, desc: imports point down}
        text:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text}/**", "!**/internal/fake/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/text, desc: imports point down}
        receipt:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/receipt, desc: imports point down}
        record:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/record, desc: imports point down}
        github:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,github}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/github, desc: imports point down}
        run:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run}/**"]
          list-mode: lax
          allow: [github.com/paddock-app/paddock/internal/run/agent]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/run/, desc: imports point down}
        agent: # a leaf, so that every layer may read the agents' descriptors
          files: ["!$test", "**/internal/run/agent/**"]
          list-mode: strict
          allow: [$gostd, github.com/paddock-app/paddock/internal/tail, github.com/coder/acp-go-sdk]
        git:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/git/, desc: imports point down}
        config:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git,config}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/config, desc: imports point down}
        roles:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git,config}/**", "!**/roles/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/roles, desc: imports point down}
        ci:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,ci}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/ci, desc: imports point down}
        yamldoc:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git,config,ci,yamldoc}/**", "!**/roles/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/yamldoc, desc: imports point down}
        sandbox:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git,config,yamldoc}/**", "!**/roles/**", "!**/sandbox/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/sandbox, desc: imports point down}
        confine:
          files: ["!$test", "!**/cmd/app/**", "!**/internal/{cli,service,jobs,store,text,receipt,record,github,run,git,config,yamldoc,confine}/**", "!**/roles/**", "!**/sandbox/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/confine, desc: imports point down}
        fakes:
          files: ["!$test", "!**/internal/fake/**", "!**/internal/cli/{demo,local,try}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/fake, desc: only tests and the demo and try commands use the fakes}
        test-helpers:
          files: ["!$test", "**/internal/cli/{demo,local,try}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/internal/fake/testenv, desc: it would put the testing package in the binary}
            - {pkg: github.com/paddock-app/paddock/internal/fake/fakemodel, desc: it would put the testing package in the binary}
        given-values:
          files: ["!$test", "**/sandbox/**", "**/internal/{run,git,confine}/**"]
          deny:
            - {pkg: github.com/paddock-app/paddock/webhook, desc: these packages know nothing of deliveries}
            - {pkg: github.com/paddock-app/paddock/tokens, desc: these packages are handed their tokens}
        river:
          files: ["!$test", "!**/internal/store/**"]
          deny:
            - {pkg: github.com/riverqueue/river, desc: only the store knows of the queue}
        go-github:
          files: ["!$test", "!**/internal/{github,fake}/**", "!**/tokens/**", "!**/webhook/**"]
          deny:
            - {pkg: github.com/google/go-github, desc: add a method to internal/github}
        docker:
          files: ["!$test", "!**/sandbox/**", "!**/internal/fake/hostimage/**"]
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
