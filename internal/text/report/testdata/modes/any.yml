credentials:
  ANTHROPIC_API_KEY: {value: made-up-model-key, hosts: [api.anthropic.com]}
roles:
  fixer:
    triggers: [{label: "paddock:fix"}]
    prompt: Fix the issue, with a test.
    permissions: {contents: write}
    credentials: [ANTHROPIC_API_KEY]
    sandbox:
      mode: MODE
      reason: runs the repository's own build and tests
      network: {allow: [proxy.golang.org, "*.npmjs.org"]}
