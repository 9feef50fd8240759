# The service, with what modes claude and box need. From the root of the source:
#
#   docker build --tag paddock --file manifests/docker/Dockerfile .
#
# In those modes an agent has this image's programs, so add your repositories' toolchains to it.
ARG GO_VERSION=1.26
ARG NODE_VERSION=22

FROM golang:${GO_VERSION}-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /paddock ./cmd/app

FROM node:${NODE_VERSION}-bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      bubblewrap ca-certificates curl gh git git-lfs openssh-client python3 ripgrep tini \
 && rm -rf /var/lib/apt/lists/*

# The versions that Paddock's tests run.
ARG CLAUDE_CODE_VERSION=2.1.358
ARG CODEX_VERSION=0.177.3
RUN npm install --global --no-audit --no-fund \
      "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" "@openai/codex@${CODEX_VERSION}" \
 && npm cache clean --force

# The uid:gid that will run the service. ssh-keygen signs nothing for a user that /etc/passwd lacks.
ARG PADDOCK_USER=10001:10001
RUN groupadd --non-unique --gid "${PADDOCK_USER#*:}" paddock \
 && useradd --non-unique --no-log-init --uid "${PADDOCK_USER%:*}" --gid paddock --home-dir /var/lib/paddock --no-create-home paddock \
 && install -d -m 700 -o paddock -g paddock /var/lib/paddock
COPY --from=build /paddock /usr/bin/paddock

USER ${PADDOCK_USER}
WORKDIR /var/lib/paddock
EXPOSE 3000
ENTRYPOINT ["tini", "--", "paddock"]
CMD ["serve"]
