#!/usr/bin/env bash
# Runs the soak test at full size. It stops by itself, and fails if no session finishes for six minutes.
# Usage: soak.sh ISSUES SEED
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1 PADDOCK_SOAK=$1 PADDOCK_SOAK_SEED=$2

say "soaking $1 issues with seed $2"
CGO_ENABLED=0 go test -run='^TestSoak$' -v -count=1 -timeout=2h ./e2e
