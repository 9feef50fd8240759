credentials:
  ANTHROPIC_API_KEY: {value: made-up-model-key, hosts: [api.anthropic.com]}
roles:
  fixer:
    triggers: [{label: "paddock:fix"}]
    prompt: Fix the issue, with a test.
    permissions: {contents: write}
    credentials: [ANTHROPIC_API_KEY]
    sandbox:
      mode: container
      image: golang:1.26
      reason: needs the project's own toolchain
      network: {allow: [proxy.golang.org, "*.npmjs.org"]}
