#!/usr/bin/env bash
# Runs every test under the race detector. A test that lacks a prerequisite fails instead of skipping.
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1

say go test -race
# SQLite is C translated to Go, and several times slower when instrumented. Its driver stays
# instrumented: the linker may use its copy of sync.Map for everyone, and would hide their locking.
untracked=(-gcflags='modernc.org/...=-race=false -d=checkptr=0' -gcflags='modernc.org/sqlite=-d=checkptr=0')
# The detector's pause at exit would be paid by every sandbox, whose init is the test binary.
export CGO_ENABLED=1 GORACE=atexit_sleep_ms=0
go test -race "${untracked[@]}" -vet=off -count=1 -parallel=4 -timeout=15m "$@" ./...
