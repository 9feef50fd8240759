# Sourced by the other scripts: strict mode, the repository as working directory, and helpers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools that the system's package manager does not provide. internal/fake/testenv looks here too.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/paddock-tools

# Debian keeps dockerd where an ordinary user's PATH does not look.
PATH=$PATH:/usr/sbin

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

# engine_answers asks the Docker engine that the tests would use.
engine_answers() { docker --host "${DOCKER_HOST:-unix:///var/run/docker.sock}" version >/dev/null 2>&1; }

check_format() {
	say gofmt
	local unformatted
	unformatted=$("$(go env GOROOT)/bin/gofmt" -l .)
	[ -z "$unformatted" ] || die "run gofmt -w on: $unformatted"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		die "this needs root and there is no sudo; run it as root, then try again: $*"
	fi
}
