# The start of the scripts that read a clone after other people's code has run in it. They run in a
# sandbox, with an empty environment. The clone's .git is that code's, so it is read as data (HEAD,
# index, objects) from a new git directory: its config, hooks and locks have no effect.
set -eu
tree_dir=$1 mirror=$2
shift 2
theirs=$tree_dir/.git

exec 3>&1 1>&2
temp=$(mktemp -d)
trap 'rm -rf "$temp"' EXIT
export HOME="$temp" LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
export GIT_DIR="$temp/ours" GIT_WORK_TREE="$tree_dir"
if command -v git-lfs >/dev/null; then
	export GIT_CONFIG_COUNT=3 \
		GIT_CONFIG_KEY_0=filter.lfs.process GIT_CONFIG_VALUE_0='git-lfs filter-process' \
		GIT_CONFIG_KEY_1=filter.lfs.required GIT_CONFIG_VALUE_1=true \
		GIT_CONFIG_KEY_2=lfs.storage GIT_CONFIG_VALUE_2="$theirs/lfs"
fi

new_git_dir() {
	mkdir -p "$1/objects/info" "$1/refs" "$1/info"
	echo 'ref: refs/heads/none' >"$1/HEAD"
	printf '%s\n' "$mirror" "$theirs/objects" >"$1/objects/info/alternates"
	printf '[core]\ncommitGraph = false\nmultiPackIndex = false\nquotePath = false\n' >"$1/config"
}

# copy FILE DIR skips what is absent or is not a regular file.
copy() {
	if [ -f "$1" ]; then cp -p "$1" "$2" && chmod u+rw "$2/${1##*/}" || true; fi
}

# leave_alone PATH... keeps git away from what the sandbox hides.
leave_alone() {
	for path; do
		path=${path#./}
		case $path in /* | ../* | '~'*) continue ;; esac
		printf '\n/%s\n' "$path" >>"$GIT_DIR/info/exclude"
		git --literal-pathspecs ls-files -z -- "$path" | git update-index -z --skip-worktree --stdin || return
	done
}

# changed_files lists the tracked files that differ from the index.
changed_files() {
	git update-index -q --ignore-submodules --refresh >/dev/null || true
	git diff-files --name-only --ignore-submodules
}
