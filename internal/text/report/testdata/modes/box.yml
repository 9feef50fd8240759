credentials:
  ANTHROPIC_API_KEY: {value: made-up-model-key, hosts: [api.anthropic.com]}
roles:
  fixer:
    triggers: [{label: "paddock:fix"}]
    prompt: Fix the issue, with a test.
    permissions: {contents: write}
    credentials: [ANTHROPIC_API_KEY]
    mcp:
      docs: {command: [docs-server], filesystem: {read: [docs]}, credentials: []}
    sandbox:
      mode: box
      reason: runs the repository's own build and tests
      network: {allow: [proxy.golang.org, "*.npmjs.org"]}
      filesystem: {read: [.], write: [src], deny: [.env]}
      programs:
        git: {command: [git], filesystem: {read: [.], write: [.git]}, credentials: [GH_TOKEN]}
