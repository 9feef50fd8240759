#!/usr/bin/env bash
# Every check that runs no test.
. "$(dirname "$0")/common.sh"

# As the binary is built, so that these steps and the build share one cache.
export CGO_ENABLED=0

check_format

say golangci-lint, which includes go vet
"$tools/lint/bin/golangci-lint" run --allow-serial-runners ./...

say checking the types for macOS
go run ./scripts/macos
