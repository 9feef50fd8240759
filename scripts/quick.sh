#!/usr/bin/env bash
# Runs the fast tests, with any flags given. It needs no Docker engine, and Go skips each package
# that has not changed since it last passed.
. "$(dirname "$0")/common.sh"

check_format

say go test -short
CGO_ENABLED=0 go test -short -vet=off -parallel=4 "$@" ./...
