#!/bin/sh
# Declines what GitHub would. The hub describes the repository and the token in HUB_* variables.
decline() {
	echo "$1" >&2
	exit 1
}

# Lists the workflows of a commit that no branch has with the same content.
unknown_workflows() {
	git ls-tree -r "$1" -- .github/workflows | while read -r _ _ blob path; do
		git for-each-ref --format="%(objectname):$path" refs/heads | git cat-file --batch-check | grep -q "^$blob " || echo "$path"
	done
}

[ -z "$HUB_REJECT" ] || decline "$HUB_REJECT"

while read -r old new ref; do
	case " $HUB_PROTECTED " in
	*" ${ref#refs/heads/} "*) decline "error: GH006: Protected branch update failed for $ref." ;;
	esac
	case $new in *[!0]*) ;; *) continue ;; esac # a deletion brings no commits
	[ -z "$HUB_NO_FORCE" ] || git merge-base --is-ancestor "$old" "$new" ||
		decline "error: GH013: Repository rule violations found for $ref. Cannot force-push to this branch."
	case " $HUB_SIGNED " in
	*" ${ref#refs/heads/} "*)
		# A signature counts if it is good and its key is the committer's.
		git -c gpg.ssh.allowedSignersFile="$HUB_SIGNERS" log --format='%G? %GS %ce' "$new" --not --all |
			awk '$1 != "G" || $2 != $3 { exit 1 }' ||
			decline "error: GH013: Repository rule violations found for $ref. Commits must have verified signatures."
		;;
	esac
	git log -p --text --format= --root -G'^oid sha256:' "$new" --not --all | sed -n 's/^+oid sha256://p' | while read -r oid; do
		[ -f "$GIT_DIR/lfs/$oid" ] || decline "error: GH008: Your push referenced at least 1 unknown Git LFS object: $oid"
	done || exit
	[ "$HUB_WORKFLOWS" = true ] && continue
	# A new commit may change no workflow, but it may merge one.
	workflow=$(git log --full-history -c --format= --name-only "$new" --not --all -- .github/workflows | sed '/^$/d' | head -n 1)
	[ -n "$workflow" ] || workflow=$(unknown_workflows "$new" | head -n 1)
	[ -z "$workflow" ] ||
		decline "refusing to allow a GitHub App to create or update workflow \`$workflow\` without \`workflows\` permission"
done
