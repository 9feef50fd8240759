#!/usr/bin/env bash
# Runs every test under the race detector. A test that lacks a prerequisite fails instead of skipping.
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1

say go test -race
CGO_ENABLED=1 go test -race -count=1 -timeout=15m ./...
