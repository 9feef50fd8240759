#!/usr/bin/env bash
# Installs what a make target lacks, saying so first. It prints nothing when nothing is missing.
# Usage: install.sh build|demo|lint|quick|test
. "$(dirname "$0")/common.sh"

golangci_lint_version=2.12.2
npm_packages=(
	@anthropic-ai/claude-code@2.1.358
	@anthropic-ai/sandbox-runtime@0.0.78
	@github/copilot@1.0.102
	@modelcontextprotocol/conformance@0.1.13 # later ones need Node 22
	@modelcontextprotocol/server-everything@2026.8.31
	@octokit/openapi@24.0.0
	@openai/codex@0.177.3
)
# The package managers that are tried against the gateway.
npm_clients=(pnpm@10.34.10 yarn@1.22.22 @yarnpkg/cli-dist@4.19.0)
conda_clients=(gradle=9 maven=3.9 nodejs=22 uv=0.12)

# system_packages PROGRAM:PACKAGE... installs the Debian package of each program that is missing.
system_packages() {
	local pair missing=()
	for pair; do
		have "${pair%:*}" || missing+=("${pair#*:}")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	have apt-get || die "install these with your package manager, then try again: ${missing[*]}"

	say "installing with apt, as root: ${missing[*]}"
	# One unreachable source fails the update, but need not stop the install.
	as_root apt-get update -qq || true
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
}

# without_service NAME installs a server that Debian starts and enables at boot. The tests start their own.
without_service() {
	! have "$1" || return 0
	system_packages "$1:$1"
	if [ -d /run/systemd/system ]; then
		as_root systemctl disable --quiet --now "$1.service"
	else
		as_root invoke-rc.d --quiet "$1" stop
		as_root update-rc.d "$1" disable
	fi
}

golangci_lint() {
	local dir=$tools/lint
	[ "$(cat "$dir/installed" 2>/dev/null)" != "$golangci_lint_version" ] || return 0
	rm -rf "$dir"

	# Where micromamba is at hand, conda-forge's build saves a few minutes.
	say "installing golangci-lint $golangci_lint_version into $dir"
	if ! { have micromamba && micromamba create -q -y -p "$dir" -c conda-forge "golangci-lint=$golangci_lint_version"; }; then
		say "building it from source (a few minutes, once)"
		GOBIN=$dir/bin CGO_ENABLED=0 go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
	fi
	echo "$golangci_lint_version" >"$dir/installed"
}

npm_tools() {
	local stamp=$tools/npm/installed
	[ "$(cat "$stamp" 2>/dev/null)" != "${npm_packages[*]}" ] || return 0

	say "installing from npm into $tools/npm: ${npm_packages[*]}"
	mkdir -p "$tools/npm"
	npm install --prefix "$tools/npm" --save-exact --no-package-lock --ignore-scripts \
		--no-audit --no-fund --loglevel=error "${npm_packages[@]}"
	# The one install script that is needed: it puts this platform's binary in place.
	node "$tools/npm/node_modules/@anthropic-ai/claude-code/install.cjs"
	echo "${npm_packages[*]}" >"$stamp"
}

package_managers() {
	local module package prefix options packages=(mvn:maven cargo:cargo bundle:ruby-bundler)
	for module in pip httpx requests; do
		/usr/bin/python3 -c "import $module" 2>/dev/null || packages+=("python3-$module:python3-$module")
	done
	system_packages "${packages[@]}"

	if [ "$(cat "$tools/clients/installed" 2>/dev/null)" != "${npm_clients[*]}" ]; then
		say "installing from npm into $tools/clients: ${npm_clients[*]}"
		mkdir -p "$tools/clients"
		npm install --prefix "$tools/clients" --save-exact --no-package-lock --ignore-scripts \
			--no-audit --no-fund --loglevel=error "${npm_clients[@]}"
		echo "${npm_clients[*]}" >"$tools/clients/installed"
	fi

	have micromamba || return 0 # Their tests are then skipped.
	for package in "${conda_clients[@]}"; do
		prefix=$tools/conda/${package%=*} options=(-q -y -c conda-forge)
		[ "$(cat "$prefix/installed" 2>/dev/null)" != "$package" ] || continue
		[ "${package%=*}" = nodejs ] || options+=(--no-deps) # The system's Java will do.
		say "installing $package from conda-forge into $prefix"
		rm -rf "$prefix"
		micromamba create "${options[@]}" -p "$prefix" "$package"
		echo "$package" >"$prefix/installed"
	done
}

have go || die "Go is not on PATH; install it from https://go.dev/dl/"

case ${1-} in
build) ;;
demo)
	system_packages git:git
	[ "$(uname)" != Linux ] || system_packages bwrap:bubblewrap
	;;
lint)
	system_packages git:git
	golangci_lint
	;;
quick)
	system_packages git:git bwrap:bubblewrap curl:curl python3:python3 node:nodejs npm:npm
	npm_tools
	;;
test)
	# gcc is for the race detector; socat and ripgrep are for Claude Code's own sandbox.
	system_packages git:git bwrap:bubblewrap gcc:build-essential curl:curl gh:gh ssh-keygen:openssh-client openssl:openssl python3:python3 perl:perl-base \
		node:nodejs npm:npm socat:socat rg:ripgrep chromium:chromium git-lfs:git-lfs
	/usr/bin/python3 -c 'import ensurepip' 2>/dev/null || system_packages python3-venv:python3-venv
	engine_answers || system_packages dockerd:docker.io ip:iproute2
	# Debian keeps the server's programs off PATH. The tests start a private one: see internal/fake/testenv.
	compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || system_packages initdb:postgresql
	without_service pgbouncer
	without_service redis-server
	npm_tools
	package_managers
	;;
*) die "usage: $0 build|demo|lint|quick|test" ;;
esac
