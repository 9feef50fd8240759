#!/usr/bin/env bash
# Builds a static archive for each platform, a .deb for each Linux one, and their checksums.
# Usage: dist.sh DIR [OS/ARCH...]
# BUILD_FLAGS replaces -trimpath, which shares nothing with the cache of an ordinary build.
. "$(dirname "$0")/common.sh"

[ $# -ge 1 ] || die "usage: $0 DIR [OS/ARCH...]"
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
[ $# -ge 1 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
[[ $* != *linux/* ]] || have dpkg-deb || die "a .deb needs dpkg-deb; install dpkg, or name only darwin platforms"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

# build OS/ARCH leaves the binary at $work/OS/ARCH/paddock.
build() {
	[ ! -e "$work/$1/paddock" ] || return 0
	say "building $1"
	# shellcheck disable=SC2086 # the flags are words
	CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} go build ${BUILD_FLAGS--trimpath} -ldflags='-s -w' -o "$work/$1/paddock" ./cmd/app
}

# put MODE SOURCE DESTINATION
put() {
	mkdir -p "$(dirname "$3")"
	install -m "$1" "$2" "$3"
}

manual() {
	cp -R README.md CHANGELOG.md app.yml docs "$1"
}

archive() {
	local name=paddock_${version}_${1/\//_}
	put 755 "$work/$1/paddock" "$work/$name/paddock"
	manual "$work/$name"
	cp -R "$work/completions" "$work/$name"
	mkdir "$work/$name/manifests"
	cp -R manifests/{agent.Dockerfile,apparmor,kubernetes,schema,systemd} "$work/$name/manifests"
	tar -C "$work" -czf "$out/$name.tar.gz" "$name"
	made+=("$name.tar.gz")
}

deb() {
	local arch=${1#*/} root=$work/$1/deb
	# A tilde sorts a pre-release before its release.
	local deb_version=${version//-/\~}
	put 755 "$work/$1/paddock" "$root/usr/bin/paddock"
	put 644 manifests/systemd/paddock.service "$root/usr/lib/systemd/system/paddock.service"
	put 644 manifests/apparmor/bwrap "$root/usr/share/paddock/apparmor/bwrap"
	cp -R manifests/schema manifests/agent.Dockerfile "$root/usr/share/paddock"
	put 644 "$work/completions/paddock.bash" "$root/usr/share/bash-completion/completions/paddock"
	put 644 "$work/completions/paddock.zsh" "$root/usr/share/zsh/vendor-completions/_paddock"
	put 644 "$work/completions/paddock.fish" "$root/usr/share/fish/vendor_completions.d/paddock.fish"
	mkdir -p "$root/usr/share/doc/paddock"
	manual "$root/usr/share/doc/paddock"
	put 755 manifests/deb/postinst "$root/DEBIAN/postinst"
	put 755 manifests/deb/prerm "$root/DEBIAN/prerm"
	sed -e "s/@VERSION@/$deb_version/; s/@ARCH@/$arch/; s/@SIZE@/$(du -sk "$root/usr" | cut -f1)/" \
		manifests/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$out/paddock_${version}_$arch.deb" >/dev/null
	made+=("paddock_${version}_$arch.deb")
}

# This machine's own binary gives the version, which Go takes from git, and the completions.
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host"
version=$("$work/$host/paddock" version | cut -d' ' -f2)
[[ $version == v* ]] || version=v0.0.0-devel
version=${version#v}
mkdir "$work/completions"
for shell in bash zsh fish; do
	"$work/$host/paddock" completion $shell >"$work/completions/paddock.$shell"
done

made=()
for platform; do
	build "$platform"
	archive "$platform"
	[ "${platform%/*}" != linux ] || deb "$platform"
done

cd "$out"
if have sha256sum; then sha256sum "${made[@]}"; else shasum -a 256 "${made[@]}"; fi >SHA256SUMS
say "in $out: ${made[*]} SHA256SUMS"
