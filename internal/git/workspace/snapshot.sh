# The functions with which inventory.sh records the files of a worktree in the index $GIT_INDEX_FILE.
# They run in that worktree. Lists have one path on a line, quoted as git quotes it.

# report_each FACT FILE reports every line of a list.
report_each() { lines "$2" "$1 " >&3; }

# report FACT [VALUE]
report() { printf '%s %s\n' "$1" "${2-}" >&3; }

# ration FACT FILE reads lines of "SIZE ITEM". It prints the items that fit in $room, the smaller ones
# first, and reports the rest.
ration() {
	floor=-1
	for ceiling in 65536 1048576 16777216 "$max_file_bytes" 9000000000000000000; do
		while IFS= read -r line; do
			size=${line%% *}
			[ "$size" -gt "$floor" ] && [ "$size" -le "$ceiling" ] || continue
			if [ "$size" -le "$room" ] && [ "$size" -le "$max_file_bytes" ]; then
				room=$((room - size))
				printf '%s\n' "${line#* }"
			else
				report "$1" "$line"
			fi
		done <"$2"
		floor=$ceiling
	done
}

# unlock_tree makes the directories and git's own files readable, and lists the pipes and sockets. A pipe
# that git would open, and so wait on for ever, is removed. It looks into no other file, which would be slow.
unlock_tree() {
	find . -path ./.git/paddock/cache -prune -o -type d ! -perm -u+rwx -exec chmod u+rwx {} \; -o \
		-path '*/.git*' -type f ! -perm -u+r -exec chmod u+r {} + -o \( -type p -o -type s \) -print 2>/dev/null |
		while IFS= read -r path; do
			case $path in */.git/* | */.gitignore | */.gitattributes | */.gitmodules) [ ! -p "$path" ] || rm -f "$path" || true ;; esac
			case $path in */.git/*) ;; *) printf '%s\n' "${path#./}" ;; esac
		done
}

# unlock_files makes every file readable, if one of its input may not be, or if a submodule could hide one.
unlock_files() {
	locked=$(present | while IFS= read -r path; do [ -r "$path" ] || [ -L "$path" ] || echo yes; done)
	[ -n "$locked" ] || readable .gitmodules || return 0
	find . -path ./.git -prune -o -type f ! -perm -u+r -exec chmod u+r {} + 2>/dev/null || true
}

# is_worktree DIR says whether a directory is one that "git worktree add" made of this clone.
is_worktree() {
	for record in "$theirs"/worktrees/*/gitdir; do
		if [ "$(lines "$record")" -ef "$1/.git" ]; then return 0; fi
	done
	return 1
}

# "git add" records a repository inside the tree as a pointer to a commit that nobody else has. That
# is wanted only of a declared submodule.
forget_undeclared_submodules() {
	git diff-index --cached --diff-filter=AT "$start" -- | while IFS=$tab read -r change path; do
		case $change in :??????" 160000 "*) [ ! -e "$path/.git" ] || printf '%s\n' "$path" ;; esac
	done >"$temp/pointers"
	[ -s "$temp/pointers" ] || return 0
	submodules >"$temp/declared"
	without "$temp/declared" <"$temp/pointers" | git update-index --force-remove --stdin
}

# list_new_files PATHSPEC... prints the files that are neither tracked nor ignored. Those of a
# repository that the agent began inside the tree are among them: git looks there once the index
# has an entry there.
list_new_files() {
	: >"$temp/opened"
	while :; do
		(IFS=$newline && set -f && git ls-files --others --exclude-standard -- "$@" $crowded) >"$temp/others" 2>"$temp/warnings" || {
			status=$?
			lines "$temp/warnings" >&2
			exit "$status"
		}
		while IFS= read -r path; do
			case $path in
			*/\") printf '%s.paddock-none"\n' "${path%\"}" ;;
			*/)
				if is_worktree "$path"; then
					report worktree-at "${path%/}"
				elif ! readable "$path.git/config" || git config --file "$path.git/config" --get-regexp '^remote\.' >/dev/null; then
					report clone-at "${path%/}"
				else
					printf '%s.paddock-none\n' "$path"
				fi
				;;
			esac
		done <"$temp/others" | without "$temp/opened" >"$temp/nested"
		[ -s "$temp/nested" ] || break
		lines "$temp/nested" "100644 $start$tab" | git update-index --index-info
		lines "$temp/nested" >>"$temp/opened"
	done
	if [ -s "$temp/opened" ]; then git update-index --force-remove --stdin <"$temp/opened"; fi
	report_each warning "$temp/warnings"
	while IFS= read -r path; do
		case $path in */) ;; *) printf '%s\n' "$path" ;; esac
	done <"$temp/others"
}

# list_untouched prints tracked paths that may differ from the index, though they are as the agent found them.
list_untouched() {
	lines "$theirs/paddock/collisions"
	submodules | while IFS= read -r path; do # a merge or a checkout does not move them
		at=$(git --git-dir="$path/.git" rev-parse --quiet --verify HEAD 2>/dev/null) || continue
		if [ "$at" = "$(git rev-parse --quiet --verify "$start:$path")" ]; then printf '%s\n' "$path"; fi
	done
	readable "$theirs/paddock/setup-index" || return 0
	GIT_INDEX_FILE=$theirs/paddock/setup-index git ls-files --modified --others --exclude-standard >"$temp/touched" || return 0
	lines "$theirs/paddock/setup-changes" | without "$temp/touched"
}

# drop_checked spares the shell, which reads slowly, the ordinary lines of "git ls-files -v".
drop_checked() {
	if command -v sed >/dev/null; then sed '/^H /d'; else while IFS= read -r line; do printf '%s\n' "$line"; done; fi
}

# list_unchecked INDEX PATHSPEC... prints the files that git was told not to look at. One that a sparse
# checkout leaves out is not among them.
list_unchecked() {
	index=$1
	shift
	GIT_INDEX_FILE=$index git ls-files -v -- "$@" | drop_checked | while IFS= read -r line; do
		case $line in h*) printf '%s\n' "${line#? }" ;; [Ss]*) [ ! -e "${line#? }" ] || printf '%s\n' "${line#? }" ;; esac
	done
}

# present copies the paths of its input at which there may be something.
present() {
	while IFS= read -r path; do
		if [ -e "$path" ] || [ -L "$path" ] || [ "${path#\"}" != "$path" ]; then printf '%s\n' "$path"; fi
	done
}

# unlike_checkout GIT_DIR LIST prints the files whose bytes or mode are not those that a checkout with
# that git directory's attributes writes.
unlike_checkout() (
	export GIT_WORK_TREE="$temp/fresh-$snapshots-${1##*/}"
	git --git-dir="$1" --work-tree=. checkout-index --quiet --force --prefix="$GIT_WORK_TREE/" --stdin <"$2" 2>/dev/null || true
	if ! [ -d "$GIT_WORK_TREE" ]; then lines "$2" && exit; fi
	export GIT_DIR="$temp/raw" GIT_INDEX_FILE="$GIT_WORK_TREE.index"
	git -C "$GIT_WORK_TREE" update-index --add --remove --info-only --stdin <"$2" 2>/dev/null || { lines "$2" && exit; }
	# Each file is listed as H, and at once again as C if it differs.
	git --work-tree=. ls-files -t --cached --modified >"$temp/compared"
	echo H >>"$temp/compared"
	previous=
	while IFS= read -r line; do
		case $line in C*) ;; *) case $previous in H*) printf '%s\n' "${previous#H }" ;; esac ;; esac
		previous=$line
	done <"$temp/compared" >"$temp/alike"
	without "$temp/alike" <"$2"
)

# really_modified LIST prints the files that differ both from what is committed and from what git's
# filters make of that.
really_modified() {
	[ -s "$1" ] || return 0
	if ! [ -d "$temp/raw" ]; then
		new_git_dir "$temp/raw" "$GIT_DIR/objects"
		echo '* -text -ident -filter !eol !working-tree-encoding' >"$temp/raw/info/attributes"
	fi
	unlike_checkout "$temp/raw" "$1" >"$temp/unlike"
	unlike_checkout "$GIT_DIR" "$temp/unlike"
}

# measure prints the size that each file of its input would have in a commit, and its path.
measure() {
	while IFS= read -r path; do
		size=0
		if readable "$path" && ! [ -L "$path" ]; then size=$(($(wc -c 2>/dev/null <"$path" || echo 0))); fi
		if [ "$size" -gt 65536 ] && command -v git-lfs >/dev/null; then
			case $(git check-attr filter -- "$path") in *': filter: lfs') size=0 ;; esac
		fi
		printf '%s %s\n' "$size" "$path"
	done
}

# add_files LIST reports the files that git does not take. Git stops at the first, or only mentions it.
add_files() {
	if git update-index --add --remove --replace --stdin <"$1" 2>"$temp/add-errors" && ! [ -s "$temp/add-errors" ]; then return; fi
	while IFS= read -r path; do
		printf '%s\n' "$path" | git update-index --add --remove --replace --stdin 2>"$temp/add-errors" &&
			case $(lines "$temp/add-errors") in 'Ignoring path'*) false ;; esac && continue
		lines "$temp/add-errors" >&2
		report refused "$path"
	done <"$1"
}

# few_pathspecs prints a pathspec for each path of its input, and fails if there are many, or one is quoted.
few_pathspecs() {
	count=0
	while IFS= read -r path; do
		[ $((count += 1)) -le 100 ] && [ "${path#\"}" = "$path" ] || return 1
		printf ':(literal)%s\n' "$path"
	done
}

# compare_files INDEX PATHSPEC... lists in $temp/deleted and $temp/suspects the files that differ from
# an index. If only a few have been touched, it looks at the others just once.
compare_files() (
	export GIT_INDEX_FILE="$1"
	shift
	git diff-files --name-only --ignore-submodules=dirty -- "$@" >"$temp/stale"
	if few=$(few_pathspecs <"$temp/stale"); then
		IFS=$newline && set -f && set -- ${few:-.git} # No pathspec would mean every file, and .git means none.
	fi
	git diff-files --name-only --ignore-submodules=dirty --diff-filter=D -- "$@" >"$temp/deleted"
	git ls-files --modified --deduplicate -- "$@" >"$temp/suspects"
)

# record_files INDEX PATHSPEC... brings in what differs from the agent's own index. Only that has
# the files' times, which save reading them all.
record_files() {
	their_index=$1
	shift
	forget_undeclared_submodules
	list_new_files "$@" >"$temp/listed"
	count=0
	while IFS= read -r path; do count=$((count + 1)); done <"$temp/listed"
	if [ "$count" -gt "$max_new_files" ]; then
		git ls-files --others --exclude-standard --directory --no-empty-directory -- "$@" >"$temp/roots"
		report_each new-root "$temp/roots"
		report_each new-file "$temp/listed"
		exit 0
	fi

	compare_files "$their_index" "$@"
	list_unchecked "$their_index" "$@" >>"$temp/suspects"
	{ lines "$temp/listed" && lines "$temp/suspects"; } | unlock_files

	if [ "$GIT_WORK_TREE" = "$tree_dir" ]; then list_untouched && lines "$temp/special"; fi >"$temp/untouched"
	if [ -s "$temp/deleted" ]; then without "$temp/untouched" <"$temp/deleted" | git update-index --force-remove --stdin; fi
	lines "$temp/pointers" | without "$temp/declared" >>"$temp/untouched"
	present <"$temp/deleted" >>"$temp/untouched" # now a directory, or behind a link
	present <"$temp/suspects" | without "$temp/untouched" >"$temp/modified"

	really_modified "$temp/modified" >>"$temp/listed"
	measure <"$temp/listed" >"$temp/sizes"
	room=$max_uncommitted_bytes
	ration large-file "$temp/sizes" >"$temp/taken"
	if [ -s "$temp/taken" ]; then add_files "$temp/taken"; fi
}

# report_submodules TREE reports what the agent did inside submodules, which no bundle can take along.
report_submodules() {
	readable .gitmodules || return 0
	edited_submodules | without "$theirs/paddock/setup-submodules" >"$temp/edited"
	report_each edited-submodule "$temp/edited"
	git diff-tree -r --diff-filter=AMT "$start" "$1" | while IFS=$tab read -r change path; do
		case $change in :??????" 160000 "*) ;; *) continue ;; esac
		commit=${change% *}
		commit=${commit##* }
		committer=$(git --git-dir="$path/.git" log -1 --format=%ce "$commit" --not --remotes --tags -- 2>/dev/null || true)
		if [ "$committer" = "$GIT_COMMITTER_EMAIL" ]; then report submodule-commit "$commit"; fi
	done
}
