# Brings into a clone the changes of the repository's other checkouts in the home and temporary directories,
# which end with the sandbox. It runs as the agent did, so their settings can do no more than the agent could.
theirs=$1/.git start=$2 base=$3

# record_copy commits the files of the current directory on the start, and names that commit to inventory.sh.
record_copy() (
	export GIT_DIR="$theirs" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$theirs/paddock/copy-index"
	mkdir -p "$theirs/paddock" && git read-tree "$start" && git add -A && tree=$(git write-tree) &&
		commit=$(git commit-tree -p "$start" -m "Keep the files of $PWD" "$tree") && echo "$commit copy" >>"$theirs/paddock/copies"
)

# is_own_worktree says whether the current directory is a worktree of the clone that has a branch of its own.
is_own_worktree() {
	[ "$(git rev-parse --git-common-dir)" -ef "$theirs" ] && branch=$(git symbolic-ref --quiet HEAD) && [ "$branch" != "refs/heads/$base" ]
}

status=0
for top in "$TMPDIR" "$HOME"; do
	for found in "$top"/*/.git "$top"/*/*/.git; do
		[ -e "$found" ] && ! [ "$found" -ef "$theirs" ] && cd "${found%/.git}" && git cat-file -e "$start" 2>/dev/null || continue
		if is_own_worktree; then
			git add -A && : >"$(git rev-parse --git-dir)/paddock-gathered" || status=1
		elif [ -n "$(git status --porcelain && git rev-list --max-count=1 HEAD --not --remotes --tags "$start" --)" ]; then
			record_copy || status=1
		fi
	done
done
exit $status
