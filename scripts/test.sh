#!/usr/bin/env bash
# Runs every test, with any flags given. A test that lacks a prerequisite fails instead of skipping.
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1
flags=(-vet=off -count=1 -parallel=4 -timeout=25m "$@")

# The race detector would make these several times slower, and has little to see in them: they turn
# text into text, or drive other processes. It does get the core of e2e, which serves in process.
plain='/(cmd/app|e2e|roles|internal/(config|git/workspace|record|text/.*|yamldoc))$'
packages=$(go list ./...)
status=0

say go test, without the race detector
# shellcheck disable=SC2046 # the packages are words
CGO_ENABLED=0 go test "${flags[@]}" $(grep -E "$plain" <<<"$packages") || status=$?

# SQLite is C translated to Go, and several times slower when instrumented. Its driver stays
# instrumented: the linker may use its copy of sync.Map for everyone, and would hide their locking.
flags+=(-race -gcflags='modernc.org/...=-race=false -d=checkptr=0' -gcflags='modernc.org/sqlite=-d=checkptr=0')
# The detector's pause at exit would be paid by every sandbox, whose init is the test binary.
export CGO_ENABLED=1 GORACE=atexit_sleep_ms=0

say go test -race, on the core of e2e
go test "${flags[@]}" -short ./e2e || status=$?

say go test -race, on the other packages
# shellcheck disable=SC2046
go test "${flags[@]}" $(grep -vE "$plain" <<<"$packages") || status=$?
exit $status
