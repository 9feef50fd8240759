# Writes a session's work to standard output as a git bundle. Runs in a sandbox, with an empty
# environment. The clone's .git is the agent's, so it is read as data (HEAD, index, objects) from
# a new git directory: its config, hooks and locks have no effect, and nothing in it changes.
set -eu
tree_dir=$1 mirror=$2 start=$3 branch=$4 name=$5 email=$6 message=$7
shift 7 # the rest are masked paths
theirs=$tree_dir/.git
tab='	'
newline='
'

exec 3>&1 1>&2
temp=$(mktemp -d)
trap 'rm -rf "$temp"' EXIT
export HOME="$temp" LC_ALL=C GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1
export GIT_AUTHOR_NAME="$name" GIT_AUTHOR_EMAIL="$email"
export GIT_COMMITTER_NAME="$name" GIT_COMMITTER_EMAIL="$email"
export GIT_DIR="$temp/ours" GIT_WORK_TREE="$tree_dir"

new_git_dir() {
	mkdir -p "$1/objects/info" "$1/refs" "$1/info"
	echo 'ref: refs/heads/none' >"$1/HEAD"
	printf '%s\n' "$mirror" "$theirs/objects" >"$1/objects/info/alternates"
	printf '[core]\ncommitGraph = false\nmultiPackIndex = false\n' >"$1/config"
}

# copy FILE DIR skips what is absent or is not a regular file.
copy() {
	if [ -f "$1" ]; then cp -p "$1" "$2" && chmod u+rw "$2/${1##*/}" || true; fi
}

# their_commit NAME prints the commit that HEAD or MERGE_HEAD names, if it names one.
their_commit() {
	git --git-dir="$temp/view" rev-parse --quiet --verify "$1^{commit}" 2>/dev/null || true
}

# A repository that the agent made inside the tree would be recorded as a pointer to a commit that
# nobody else has. Unless it is a declared submodule, its files are wanted instead.
forget_undeclared_submodules() {
	declared=$(git config --file .gitmodules --get-regexp '^submodule\..*\.path$' 2>/dev/null || true)
	git -c core.quotePath=false diff-index --cached --diff-filter=AT "$start" -- |
		while IFS=$tab read -r change path; do
			case $change in :??????" 160000 "*) ;; *) continue ;; esac
			case "$declared$newline" in *".path $path$newline"*) continue ;; esac
			printf '0 %s\t%s\n' "$start" "$path"
		done >"$temp/entries"
	git update-index --index-info <"$temp/entries"
}

# Git looks inside a nested repository once the index has an entry there. The entry names no real
# file, so "git add" drops it again.
open_nested_repositories() {
	empty=$(git hash-object -w --stdin </dev/null)
	for _ in 1 2 3 4 5 6 7 8; do
		git ls-files --others --exclude-standard | while IFS= read -r path; do
			case $path in
			*/) printf '100644 %s\t%s.paddock-none\n' "$empty" "$path" ;;
			*/\") printf '100644 %s\t%s.paddock-none"\n' "$empty" "${path%\"}" ;;
			esac
		done >"$temp/entries"
		[ -s "$temp/entries" ] || return 0
		git update-index --index-info <"$temp/entries" || return
	done
}

# leave_alone PATH... keeps "git add" away from what the sandbox hides.
leave_alone() {
	for path; do
		path=${path#./}
		case $path in /* | ../* | '~'*) continue ;; esac
		printf '\n/%s\n' "$path" >>"$GIT_DIR/info/exclude"
		git --literal-pathspecs ls-files -z -- "$path" | git update-index -z --skip-worktree --stdin || return
	done
}

# snapshot MASKED... prints the tree of the files as they stand.
snapshot() {
	git update-index -q --unmerged --really-refresh >/dev/null || true # undoes --assume-unchanged
	leave_alone "$@" && forget_undeclared_submodules && open_nested_repositories &&
		git add --all && git write-tree
}

# Git passes over a directory that it cannot read, with only a warning.
find "$tree_dir" -type d ! -perm -u+rwx -exec chmod u+rwx {} \; -o -type f ! -perm -u+r -exec chmod u+r {} + || true
cd "$tree_dir"
new_git_dir "$temp/ours"
new_git_dir "$temp/view"
for file in HEAD MERGE_HEAD packed-refs; do copy "$theirs/$file" "$temp/view"; done
if [ -d "$theirs/refs/heads" ]; then ln -s "$theirs/refs/heads" "$temp/view/refs/heads"; fi
head=$(their_commit HEAD)
merging=$(their_commit MERGE_HEAD)

# Their index knows which ignored files were added on purpose. It is dropped if it does not work.
copy "$theirs/info/exclude" "$GIT_DIR/info"
for file in "$theirs/index" "$theirs"/sharedindex.*; do copy "$file" "$GIT_DIR"; done
if ! [ -f "$GIT_DIR/index" ] || ! tree=$(snapshot "$@"); then
	rm -f "$GIT_DIR/index"
	git read-tree "${head:-$start}" || git read-tree "$start"
	tree=$(snapshot "$@")
fi

if [ "$tree" = "$(git rev-parse "$start^{tree}")" ]; then exit 42; fi
if [ -z "$head" ] || ! git merge-base --is-ancestor "$start" "$head"; then
	head=$start merging=
fi
if [ -n "$merging" ] || [ "$tree" != "$(git rev-parse "$head^{tree}")" ]; then
	head=$(printf '%s\n' "$message" | git commit-tree -p "$head" ${merging:+-p "$merging"} "$tree")
fi

cd "$temp" # where no file can be taken for a revision
git update-ref "refs/heads/$branch" "$head"
git symbolic-ref HEAD "refs/heads/$branch"
git bundle create --quiet - HEAD "refs/heads/$branch" "^$start" >&3
