#!/usr/bin/env bash
# Runs every test, with any flags given. A test that lacks a prerequisite fails instead of skipping.
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1

# These packages only turn text into text. They start no goroutine, and their tests of hostile
# input take ten times as long under the race detector.
textual='/(roles|internal/(config|text/.*|yamldoc))$'

say go test, on the packages that only handle text
# shellcheck disable=SC2046 # the packages are words
CGO_ENABLED=0 go test -vet=off -count=1 "$@" $(go list ./... | grep -E "$textual")

say go test -race
# SQLite is C translated to Go, and several times slower when instrumented. Its driver stays
# instrumented: the linker may use its copy of sync.Map for everyone, and would hide their locking.
untracked=(-gcflags='modernc.org/...=-race=false -d=checkptr=0' -gcflags='modernc.org/sqlite=-d=checkptr=0')
# The detector's pause at exit would be paid by every sandbox, whose init is the test binary.
export CGO_ENABLED=1 GORACE=atexit_sleep_ms=0
# shellcheck disable=SC2046
go test -race "${untracked[@]}" -vet=off -count=1 -parallel=4 -timeout=15m "$@" $(go list ./... | grep -vE "$textual")
