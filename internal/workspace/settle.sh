# Keeps what set-up left in the working tree out of the session's work, and lists it on standard
# output. Follows view.sh. The arguments are masked paths.
cd "$tree_dir"
new_git_dir "$GIT_DIR"
copy "$theirs/info/exclude" "$GIT_DIR/info"
for file in "$theirs/index" "$theirs"/sharedindex.*; do copy "$file" "$GIT_DIR"; done
leave_alone "$@"

# New files are ignored from now on. In a name that git quotes, ? stands for what is hard to spell.
git ls-files --others --exclude-standard --directory --no-empty-directory >"$temp/new"
mkdir -p "$theirs/info" "$theirs/paddock"
echo >>"$theirs/info/exclude"
sed -e '/^"/!s/[[*? ]/\\&/g' -e '/^"/{s/^"//;s/"$//;s/\\[0-7][0-7][0-7]/?/g;s/\\./?/g;s/[[* ]/?/g;}' \
	-e 's|^|/|' "$temp/new" >>"$theirs/info/exclude"

# Changed files are hidden from "git add". bundle.sh takes those that differ from setup-index.
changed_files >"$theirs/paddock/setup-changes"
if [ -s "$theirs/paddock/setup-changes" ]; then
	git update-index --no-split-index --remove --info-only --stdin <"$theirs/paddock/setup-changes"
	cp "$GIT_DIR/index" "$theirs/paddock/setup-index"
	GIT_INDEX_FILE=$theirs/index git update-index --no-split-index --assume-unchanged --stdin <"$theirs/paddock/setup-changes"
fi
cat "$temp/new" "$theirs/paddock/setup-changes" >&3
