#!/usr/bin/env bash
# Runs the benchmarks, one package at a time, then prints each figure beside its baseline.
# Usage: bench.sh [PATTERN]
. "$(dirname "$0")/common.sh"

export PADDOCK_TEST_STRICT=1
results=bin/bench.txt
mkdir -p bin

say "go test -bench, kept in $results"
CGO_ENABLED=0 go test -run='^$' -bench="${1:-.}" -p=1 -timeout=30m ./... | tee "$results"
echo
awk -f scripts/baselines.awk "$results"
