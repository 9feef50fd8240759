# Writes a session's work to standard output as a git bundle. Follows view.sh. Nothing in the clone's
# .git changes, except that Git LFS adds the objects of files that were not committed.
start=$1 branch=$2 name=$3 email=$4 message=$5
shift 5 # the rest are masked paths
tab='	'
newline='
'

export GIT_AUTHOR_NAME="$name" GIT_AUTHOR_EMAIL="$email"
export GIT_COMMITTER_NAME="$name" GIT_COMMITTER_EMAIL="$email"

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

# leave_setups_changes keeps "git add" away from the tracked files that are as set-up left them.
leave_setups_changes() {
	[ -f "$theirs/paddock/setup-changes" ] && [ -f "$theirs/paddock/setup-index" ] || return 0
	copy "$theirs/paddock/setup-index" "$temp"
	(
		export GIT_INDEX_FILE="$temp/setup-index"
		echo / && changed_files && git ls-files --others --exclude-standard
	) >"$temp/entries" || return 0
	grep -vxFf "$temp/entries" "$theirs/paddock/setup-changes" | while IFS= read -r path; do
		printf '%s\n' "$path" | git update-index --skip-worktree --stdin 2>/dev/null || true
	done
}

# A commit that the agent made in a submodule is in no other repository, and the bundle cannot take it along.
require_fetchable_submodules() {
	git diff-tree -r --diff-filter=AMT "$start" "$tree" | while IFS=$tab read -r change path; do
		case $change in :??????" 160000 "*) ;; *) continue ;; esac
		commit=${change% *}
		own=$(git --git-dir="$path/.git" log -1 --format=%ce "${commit##* }" --not --remotes --tags -- 2>/dev/null || true)
		[ "$own" != "$email" ] || {
			echo "the submodule $path is at a commit that was made in this session, and only its own repository could hold that"
			exit 1
		}
	done
}

# snapshot MASKED... prints the tree of the files as they stand.
snapshot() {
	git update-index -q --unmerged --really-refresh >/dev/null || true # undoes --assume-unchanged
	leave_alone "$@" && leave_setups_changes && forget_undeclared_submodules && open_nested_repositories &&
		git add --all && git write-tree
}

# Git passes over a directory that it cannot read, with only a warning.
find "$tree_dir" -path '*/.git/paddock/cache' -prune -o \
	-type d ! -perm -u+rwx -exec chmod u+rwx {} \; -o -type f ! -perm -u+r -exec chmod u+r {} + || true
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
require_fetchable_submodules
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
