# An image for container mode: git, Git LFS, gh, Claude Code, Codex, and the Go, Node and Python toolchains.
#
#   docker build --tag paddock-agent - <manifests/agent.Dockerfile
#
# Paddock chooses the user, HOME and the command, and mounts the image read-only. So install for
# every user, outside any home directory, and set no variable that points a cache into the image.
ARG GO_VERSION=1.26
ARG NODE_VERSION=22

FROM golang:${GO_VERSION}-bookworm AS go

FROM node:${NODE_VERSION}-bookworm

RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      build-essential ca-certificates curl gh git git-lfs jq python-is-python3 python3 python3-pip python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*

COPY --from=go /usr/local/go /usr/local/go
ENV PATH=/usr/local/go/bin:$PATH

# The versions that Paddock's tests run.
ARG CLAUDE_CODE_VERSION=2.1.358
ARG CODEX_VERSION=0.177.3
RUN npm install --global --no-audit --no-fund \
      "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" "@openai/codex@${CODEX_VERSION}" \
 && npm cache clean --force

# Fails the build if a user without privileges cannot run one of the tools.
USER nobody
RUN export HOME="$(mktemp -d)" \
 && git --version && git lfs version && gh --version && claude --version && codex --version \
 && go version && node --version && python --version \
 && rm -rf "$HOME"
