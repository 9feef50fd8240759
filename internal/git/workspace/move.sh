# Brings a prepared workspace's index up to date with where its files now are, and moves both from one
# commit to another. Follows view.sh.
from=$1 to=$2
cd "$tree_dir"
export GIT_INDEX_FILE="$theirs/index"
configure core.protectHFS true
for file in "$theirs"/sharedindex.*; do
	if readable "$file"; then cp -p "$file" "$GIT_DIR"; fi
done

# An overlay's files are those that the index knows, so it needs no refresh.
if $3 && [ "$from" != "$to" ] && git read-tree -m -u "$from" "$to" 2>/dev/null; then exit; fi
git update-index -q --no-split-index --ignore-submodules --ignore-missing --refresh >/dev/null
[ "$from" = "$to" ] || git read-tree -m -u "$from" "$to"
