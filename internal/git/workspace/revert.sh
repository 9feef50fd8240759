# Lists on standard output the tracked files that have been changed since set-up, and puts them back if $2 is
# true. Follows view.sh. The other arguments are pathspecs that exclude what the sandbox hides.
commit=$1 put_back=$2
shift 2
cd "$tree_dir"
copy_index
git read-tree --reset "$commit"
git ls-files --modified --deduplicate -- ':(exclude,attr:filter=lfs)' "$@" >"$temp/changed"
if $put_back; then git checkout-index --force --stdin <"$temp/changed"; fi
lines "$temp/changed" >&3
