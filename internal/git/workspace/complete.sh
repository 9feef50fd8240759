# Fetches a new clone's submodules and Git LFS files. Runs in a sandbox, in the working tree, so
# whatever .gitmodules and .lfsconfig name is reached through the gateway or not at all.
set -eu
cache=$1 refill=$2
export LC_ALL=C GIT_ALLOW_PROTOCOL=https:http GIT_LFS_SKIP_SMUDGE=1
failures=

# Without reflogs, a submodule's files change only if something is fetched.
update() {
	git --literal-pathspecs -c core.logAllRefUpdates=false -c advice.detachedHead=false \
		submodule update --init --recursive --checkout --force -- "$1" </dev/null 2>&1
}

# fail keeps a line for the end of the log, which is the part that a report shows.
fail() {
	failures="$failures$1
"
}

if [ -f .gitmodules ]; then
	cached=false
	if [ -d "$cache/submodules" ]; then mv "$cache/submodules" .git/modules && cached=true; fi
	paths=$(git -c core.quotePath=false ls-files --stage | sed -n 's/^160000 [0-9a-f]* 0.//p')
	while IFS= read -r path; do
		[ -n "$path" ] || continue
		# A cached one may have moved to another URL.
		if said=$(update "$path" || { $cached && git --literal-pathspecs submodule sync --recursive -- "$path" && update "$path"; }); then
			printf '%s\n' "$said" | grep 'checked out' || true
		else
			fail "$path: $(printf '%s\n' "$said" | grep -E '^(remote|fatal|error):' | head -n 1)"
		fi
	done <<-END
		$paths
	END
	if $refill && [ -d .git/modules ]; then cp -R .git/modules "$cache/submodules"; fi
fi

unset GIT_LFS_SKIP_SMUDGE
export LFS_STORAGE="$cache/lfs"
# A clone that was made from stored work has objects that the server lacks.
if [ -d .git/lfs/objects ]; then mkdir -p "$LFS_STORAGE" && cp -Rf .git/lfs/objects "$LFS_STORAGE"; fi
large_files='
	git grep -q -e "^[^#]*filter=lfs" -- ":(glob)**/.gitattributes" || exit 0
	files=$(git ls-files -- ":(attr:filter=lfs)")
	if ! command -v git-lfs >/dev/null; then
		[ -z "$files" ] || { echo "git-lfs is not installed" >&2; exit 44; }
		exit 0
	fi
	git lfs install --local --skip-repo >/dev/null && git config lfs.locksverify false || exit
	[ -z "$files" ] || git -c lfs.storage="$LFS_STORAGE" lfs pull'
sh -c "$large_files"
if [ -d .git/modules ]; then git submodule --quiet foreach --recursive "$large_files" || fail "a submodule lacks its Git LFS files"; fi
printf %s "$failures"
[ -z "$failures" ] || exit 43
