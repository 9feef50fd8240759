# Sourced by the other scripts: strict mode, the repository as working directory, and helpers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Tools that the system's package manager does not provide. internal/testenv looks here too.
tools=${XDG_CACHE_HOME:-$HOME/.cache}/paddock-tools

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		die "this needs root and there is no sudo; run it as root, then try again: $*"
	fi
}
