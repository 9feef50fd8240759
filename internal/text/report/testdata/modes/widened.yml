credentials:
  ANTHROPIC_API_KEY: {value: made-up-model-key, hosts: [api.anthropic.com]}
roles:
  fixer:
    triggers: [{label: "paddock:fix"}]
    prompt: Fix the issue, with a test.
    permissions: {contents: write}
    credentials: [ANTHROPIC_API_KEY]
    sandbox:
      mode: claude
      reason: follows links in issues, and shares a cache
      filesystem: {write: [/var/cache], deny: [.env]}
      network: {allow: ["*"], deny: [pastebin.com]}
