# Reports what a clone holds, and decides nothing. Follows view.sh and snapshot.sh. Standard output
# gets one fact on each line, which inventory.go describes, then the line "pack" and the new objects.
start=$1 base_commit=$2 branch=$3 base=$4 message=$5
export GIT_AUTHOR_NAME="$6" GIT_AUTHOR_EMAIL="$7" GIT_COMMITTER_NAME="$6" GIT_COMMITTER_EMAIL="$7"
max_file_bytes=$8 max_uncommitted_bytes=$9 max_new_files=${10} pack_room=${11} crowded=${12} files_only=${13}
shift 13 # the rest are pathspecs that exclude what the sandbox hides

loose_refs() {
	for file in "$theirs/$1"/*; do
		if [ -d "$file" ] && ! [ -L "$file" ]; then
			loose_refs "${file#"$theirs/"}"
		elif readable "$file" && [ "${file%.lock}" = "$file" ]; then
			read -r id _ <"$file" || true
			[ "$id" = ref: ] || printf '%s %s\n' "$id" "${file#"$theirs/"}"
		fi
	done
}

# left_behind DIR prints the commits that only a worktree's own files name: those made on a detached
# HEAD that then moved away, and changes that an operation put aside.
left_behind() {
	for file in MERGE_AUTOSTASH rebase-merge/autostash rebase-apply/autostash; do
		lines "$1/$file" | while read -r id; do echo "$id refs/stash"; done
	done
	readable "$1/logs/HEAD" || return 0
	moved=false
	while read -r old new rest; do
		case ${rest#*"$tab"} in
		"checkout: moving from $old to "*) if $moved && [ "$old" != "$new" ]; then echo "$old detached"; fi && moved=false ;;
		checkout:*) moved=false ;;
		*cherry-pick* | *[Rr]evert* | am:*) report combined && moved=true ;;
		*) moved=true ;;
		esac
	done <"$1/logs/HEAD"
}

# list_refs prints "ID NAME" for whatever can hold work.
list_refs() {
	lines "$theirs/packed-refs" | while read -r id name; do
		case $name in refs/heads/* | refs/remotes/origin/*) [ -f "$theirs/$name" ] || printf '%s %s\n' "$id" "$name" ;; esac
	done
	for dir in refs/heads refs/tags refs/remotes/origin; do loose_refs "$dir"; done
	lines "$theirs/refs/stash" | while read -r id; do echo "$id refs/stash"; done
	lines "$theirs/logs/refs/stash" | while read -r _ id _; do echo "$id refs/stash"; done
	for dir in "$theirs" "$theirs"/worktrees/*; do left_behind "$dir"; done
	lines "$theirs/paddock/copies"
}

# was_fetched REF says whether a remote-tracking branch is as the clone or a fetch left it.
was_fetched() {
	readable "$theirs/logs/$1" || return 0
	last=
	while IFS= read -r line; do last=${line#*"$tab"}; done <"$theirs/logs/$1"
	case $last in *' . '*) return 1 ;; fetch* | pull* | remote* | '') return 0 ;; *) return 1 ;; esac
}

# report_refs sorts the refs into $temp/tips and $temp/fetched.
report_refs() {
	list_refs | while read -r id name; do printf '%s^{} %s\n' "$id" "$name"; done >"$temp/named"
	git cat-file --batch-check='%(objecttype) %(objectname) %(rest)' <"$temp/named" >"$temp/refs"
	while read -r type id name; do
		case $type in commit) ;; tree | blob) continue ;; *) report damaged && continue ;; esac
		case $name in
		"refs/remotes/origin/$branch") ;;
		refs/remotes/*)
			was_fetched "$name" || continue
			echo "^$id" >>"$temp/fetched"
			if [ "$name" = "refs/remotes/origin/$base" ]; then fetched_base=$id; fi
			continue
			;;
		esac
		report ref "$id $name"
		if [ "$name" = "refs/heads/$branch" ]; then branch_tip=$id; fi
		echo "$id" >>"$temp/tips"
	done <"$temp/refs"
	lines "$theirs/FETCH_HEAD" | while read -r id rest; do
		case $rest in *"'$branch' of "*) ;; *://*) echo "^$id" ;; esac
	done >>"$temp/fetched"
	lines "$theirs/paddock/setup-commits" >>"$temp/fetched"
}

# read_head DIR sets head to a worktree's commit, or to nothing on a branch that has none yet.
read_head() {
	head= target=$(lines "$1/HEAD")
	case $target in
	'ref: refs/'*)
		while read -r type id name; do
			if [ "$type $name" = "commit ${target#ref: }" ]; then head=$id; fi
		done <"$temp/refs"
		[ -n "$head" ] || ! [ -e "$theirs/${target#ref: }" ]
		;;
	[0-9a-f]*) head=$(git --work-tree="$temp" rev-parse --quiet --verify "$target^{commit}") ;; # its own may be gone
	*) false ;;
	esac
}

report_operations() {
	for marker in MERGE_HEAD rebase-merge rebase-apply/rebasing rebase-apply/applying CHERRY_PICK_HEAD REVERT_HEAD sequencer BISECT_LOG; do
		if [ -e "$1/$marker" ]; then report operation "$marker"; fi
	done
	if [ -e "$1/ORIG_HEAD" ]; then report combined; fi
}

# compare_index ENTRIES [OPTION] prints how the index differs from a listing, and fails if it does.
compare_index() {
	git ls-files --stage >"$temp/has" &&
		git -C "$temp" --git-dir=none diff --no-index --text --unified=0 ${2-} has "$1"
}

# fill_index ENTRIES makes a new index of a listing. If it is made by changing that of the start, git
# knows the trees that are unchanged, and need not write each of them again.
fill_index() {
	if git read-tree "$start" 2>/dev/null; then
		compare_index "$1" >"$temp/unlike-start" && return
		{
			while IFS= read -r line; do
				case $line in -[0-7]*) printf '0 %s\t%s\n' "$start" "${line#*"$tab"}" ;; esac
			done <"$temp/unlike-start"
			while IFS= read -r line; do
				case $line in +[0-7]*) printf '%s\n' "${line#+}" ;; esac
			done <"$temp/unlike-start"
		} | git update-index --index-info && compare_index "$1" --quiet && return
	fi
	git read-tree --empty
	git update-index --index-info <"$1"
}

# report_worktree DIR FILES PATHSPEC... reports a worktree whose HEAD and index are in DIR, and commits
# what it has uncommitted.
report_worktree() {
	dir=$1 GIT_WORK_TREE=$2 snapshots=$((snapshots + 1))
	shift 2
	if ! read_head "$dir"; then
		report damaged
		[ "$dir" = "$theirs" ] || return 0
		head=$branch_tip
	fi
	report worktree "${head:--} ${GIT_WORK_TREE#"$tree_dir"}"
	report_operations "$dir"
	if [ -n "$head" ]; then echo "$head" >>"$temp/heads"; fi

	# The agent's index knows which ignored files were added on purpose.
	export GIT_INDEX_FILE="$temp/index-$snapshots"
	index=$dir/index present=true
	if ! [ -d "$GIT_WORK_TREE" ]; then
		# Outside the clone, it may have gone with the agent's sandbox. One without a branch of its own was for looking.
		case $GIT_WORK_TREE:$target in "$tree_dir"/* | *":ref: refs/heads/$base") ;; *':ref: '*) [ -e "$dir/paddock-gathered" ] || report vanished ;; esac
		GIT_WORK_TREE=$temp present=false
	fi
	cd "$GIT_WORK_TREE"
	for file in "$dir"/sharedindex.*; do
		if readable "$file"; then cp "$file" "$GIT_DIR" || true; fi
	done
	if readable "$index" && GIT_INDEX_FILE=$index git ls-files --stage >"$temp/entries"; then
		GIT_INDEX_FILE=$index git ls-files --resolve-undo >"$temp/resolved"
		report_each resolved "$temp/resolved"
		fill_index "$temp/entries"
		git ls-files --unmerged >"$temp/unmerged"
		report_each unmerged "$temp/unmerged"
	elif [ "$dir" = "$theirs" ]; then
		index=$GIT_INDEX_FILE
		git read-tree "${head:-$start}"
	else
		return 0 # it was never checked out
	fi
	if $present; then record_files "$index" "$@"; fi
	if [ -s "$temp/unmerged" ]; then # of those that remain, our side stands in
		git ls-files --unmerged | while IFS=$tab read -r entry path; do
			case $entry in *' 2') printf '%s 0\t%s\n' "${entry% 2}" "$path" ;; *' 1') printf '0 %s\t%s\n' "$start" "$path" ;; esac
		done | git update-index --index-info
		git ls-files --unmerged | while IFS=$tab read -r _ path; do printf '%s\n' "$path"; done | git update-index --force-remove --stdin
	fi

	tree=$(git write-tree)
	if $present; then report_submodules "$tree"; fi
	parents=${head:+-p $head}
	for id in $(lines "$dir/MERGE_HEAD"); do
		if git cat-file -e "$id^{commit}"; then parents="$parents -p $id"; fi
	done
	if [ -n "$head" ] && [ "$parents" = "-p $head" ] && git diff-tree --quiet -r "$head" "$tree" --; then return; fi
	snapshot=$(printf '%s\n' "$message" | git commit-tree $parents "$tree")
	report uncommitted "$snapshot"
	echo "$snapshot" >>"$temp/snapshots"
}

# list_objects REVISIONS prints the objects that fit in $room. A file costs what it takes on disk, but
# no less than a twentieth of its size, since what a pack expands to has a limit too.
list_objects() {
	printf '^%s\n' "$start" "$base_commit" "$fetched_base" >>"$1"
	newest=$(git rev-list --max-count=1 --stdin <"$1")
	[ -n "$newest" ] || return 0 # Git would read every tree of the start to find nothing.
	git rev-list --objects --stdin <"$1" >"$temp/found"
	git cat-file --batch-check='%(objecttype) %(objectsize) %(objectsize:disk) %(objectname) %(rest)' <"$temp/found" >"$temp/objects"
	while read -r type size stored object; do
		if [ "$type" != blob ]; then
			printf '%s\n' "$object"
		else
			printf '%s %s\n' $((size > max_file_bytes ? size : stored > size / 20 ? stored : size / 20)) "$object" >&4
		fi
	done <"$temp/objects" 4>"$temp/sizes"
	ration large-blob "$temp/sizes"
}

# write_pack packs the session's branch and HEAD first. Of a newer base it sends
# no files: the host needs only to tell its commits from the agent's.
write_pack() {
	{ lines "$temp/tips" && lines "$temp/heads" && lines "$temp/snapshots" && lines "$temp/fetched"; } >"$temp/revisions"
	printf '^%s\n' "$start" "$base_commit" >>"$temp/revisions"
	git rev-list --ignore-missing --stdin <"$temp/revisions" >"$temp/made"
	report_each made "$temp/made"
	report base "$fetched_base"

	printf '%s\n' "$branch_tip" ${main_head:+"$main_head"} >"$temp/first"
	{ lines "$temp/made" && lines "$temp/heads" && lines "$temp/first" ^; } >"$temp/second"
	room=$pack_room
	{
		echo "-$start"
		list_objects "$temp/first"
		list_objects "$temp/second"
		[ "$fetched_base" = "$base_commit" ] || git rev-list --objects --filter=blob:none "$fetched_base" "^$start" "^$base_commit" --
	} >"$temp/pack"
	report pack
	git pack-objects --quiet --stdout --delta-base-offset <"$temp/pack" >&3
}

if $files_only; then
	theirs=$temp/none
	printf '%s\n' "$mirror" >"$GIT_DIR/objects/info/alternates"
fi
[ -x "$tree_dir" ] && [ -r "$tree_dir" ] || chmod u+rwx "$tree_dir"
cd "$tree_dir"
unlock_tree >"$temp/special"
git cat-file -e "$start" || exit 1
git hash-object -w --stdin </dev/null >/dev/null # what "git add --intent-to-add" records
if readable "$theirs/config"; then
	case $(git config --file "$theirs/config" --type=bool-or-str core.autocrlf 2>/dev/null) in
	true) configure core.autocrlf true ;;
	input) configure core.autocrlf input ;;
	esac
	if [ "$(git config --file "$theirs/config" core.eol 2>/dev/null)" = crlf ]; then configure core.eol crlf; fi
fi

branch_tip=$start fetched_base=$base_commit snapshots=0
report_refs
report_worktree "$theirs" "$tree_dir" "$@"
main_head=$head
while IFS= read -r path; do
	git check-ignore --quiet -- "$path" 2>/dev/null || [ $? != 1 ] || report special "$path"
done <"$temp/special"
for linked in "$theirs"/worktrees/*; do
	files=$(lines "$linked/gitdir")
	if [ -n "$files" ]; then report_worktree "$linked" "${files%/.git}" "$@"; fi
done
cd "$temp" # where no file can be taken for a revision
GIT_WORK_TREE=$temp
write_pack
