# The start of the scripts that read a clone after other people's code has run in it. They run in a
# sandbox. The clone's .git is that code's, so it is read as data (refs, index, objects) from a new
# git directory: its hooks and locks, and the programs that its config names, have no effect.
set -eu
tree_dir=$1 mirror=$2 temp=${TMPDIR:-/tmp}/paddock-$3
shift 3
theirs=$tree_dir/.git
tab='	'
newline='
'

exec 3>&1 1>&2
trap 'rm -rf "$temp" 2>/dev/null || true' EXIT
variables=$(git rev-parse --local-env-vars)
unset $variables CDPATH GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS GIT_ICASE_PATHSPECS GIT_CONFIG_GLOBAL
export HOME="$temp" XDG_CONFIG_HOME="$temp" LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 GIT_CONFIG_COUNT=0

# configure KEY VALUE
configure() {
	export "GIT_CONFIG_KEY_$GIT_CONFIG_COUNT=$1" "GIT_CONFIG_VALUE_$GIT_CONFIG_COUNT=$2"
	GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))
}

# readable FILE is false of what could not be read to its end, such as a named pipe.
readable() { [ -f "$1" ] && [ -r "$1" ]; }

# lines FILE [PREFIX] prints a text file, if there is one.
lines() {
	readable "$1" || return 0
	while IFS= read -r line || [ -n "$line" ]; do printf '%s%s\n' "${2-}" "$line"; done <"$1"
}

# without FILE copies its input, less the lines that FILE has.
without() {
	unwanted=$newline$(lines "$1")$newline
	while IFS= read -r line; do
		case $unwanted in *"$newline$line$newline"*) ;; *) printf '%s\n' "$line" ;; esac
	done
}

# new_git_dir DIR OBJECTS... makes a git directory with OBJECTS as its alternates.
new_git_dir() (
	unset GIT_WORK_TREE GIT_INDEX_FILE
	export GIT_DIR="$1"
	shift
	git -c init.defaultRefFormat=files init --quiet --bare --template= --object-format=sha1 "$GIT_DIR"
	git update-server-info # for the directory info
	printf '%s\n' "$@" >"$GIT_DIR/objects/info/alternates"
)

# copy_index makes a copy of the clone's index the one that git uses here.
copy_index() {
	for file in "$theirs/index" "$theirs"/sharedindex.*; do
		if readable "$file"; then cp -p "$file" "$GIT_DIR"; fi
	done
}

# submodules prints the paths that .gitmodules declares.
submodules() {
	readable .gitmodules || return 0
	git config --file .gitmodules --get-regexp '^submodule\..*\.path$' 2>/dev/null |
		while IFS= read -r line; do printf '%s\n' "${line#*.path }"; done
}

# changes_in SUBMODULE prints what it has beyond its HEAD: edits, new files and other branches. One that
# was never fetched should be empty.
changes_in() (
	if readable "$1/.git" || readable "$1/.git/HEAD"; then
		unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
		git -C "$1" diff-index --patch --ignore-cr-at-eol HEAD -- &&
			git -C "$1" ls-files --others --exclude-standard --directory --no-empty-directory &&
			git -C "$1" rev-list --fixed-strings --committer="<${GIT_COMMITTER_EMAIL-}>" --branches --not HEAD --remotes --tags
	else
		# A .gitmodules may still name what has become a plain directory.
		case $(GIT_INDEX_FILE=$theirs/index git --literal-pathspecs ls-files --stage -- "$1") in "160000 "*"$tab$1") ;; *) return 0 ;; esac
		for file in "$1"/*; do if [ -e "$file" ]; then printf '%s\n' "$file"; fi; done
	fi
)

# edited_submodules prints a digest and the path of each submodule that has such changes.
edited_submodules() {
	submodules | while IFS= read -r path; do
		changes_in "$path" >"$temp/patch" || continue
		if [ -s "$temp/patch" ]; then printf '%s %s\n' "$(git hash-object --stdin <"$temp/patch")" "$path"; fi
	done
}

# An older git would ignore these settings, and then store large files whole.
case $(git --version) in
'git version 1.'* | 'git version 2.'[0-9].* | 'git version 2.'[12][0-9].* | 'git version 2.30.'*)
	echo "the sandbox has $(git --version); install git 2.31 or later there"
	exit 1
	;;
esac

configure core.commitGraph false
configure core.multiPackIndex false
configure core.fsmonitor ''
configure core.quotePath false
configure core.safecrlf false
if readable "$theirs/info/exclude"; then configure core.excludesFile "$theirs/info/exclude"; fi
if command -v git-lfs >/dev/null; then
	export GIT_LFS_SKIP_SMUDGE=1
	configure filter.lfs.process 'git-lfs filter-process'
	configure filter.lfs.required true
	if [ -d "$theirs" ]; then configure lfs.storage "$theirs/lfs"; fi
fi
new_git_dir "$temp/ours" "$mirror" "$theirs/objects"
export GIT_DIR="$temp/ours" GIT_WORK_TREE="$tree_dir"
lines "$theirs/info/attributes" >"$GIT_DIR/info/attributes"
