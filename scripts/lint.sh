#!/usr/bin/env bash
# Every check that runs no test.
. "$(dirname "$0")/common.sh"

# As the binary is built, so that these steps and the build share one cache.
export CGO_ENABLED=0

say gofmt
unformatted=$("$(go env GOROOT)/bin/gofmt" -l .)
[ -z "$unformatted" ] || die "run gofmt -w on: $unformatted"

say go vet
go vet ./...

say golangci-lint
"$tools/lint/bin/golangci-lint" run --allow-serial-runners ./...

say checking the types for macOS
go run ./scripts/macos
