# Keeps what set-up left in the working tree out of the session's work, and lists it on standard
# output. Follows view.sh. The last arguments are pathspecs that exclude what the sandbox hides.
ref=refs/heads/$1 commit=$2
shift 2
cd "$tree_dir"
mkdir -p "$theirs/info" "$theirs/paddock"
copy_index

# What it staged or committed counts as its other changes do, and the branches that it made are not the agent's.
git diff-index --cached --quiet "$commit" -- || git read-tree --reset "$commit"
if [ "$(git --git-dir="$theirs" rev-parse HEAD --symbolic-full-name HEAD)" != "$commit$newline$ref" ]; then
	mkdir -p "$theirs/${ref%/*}"
	echo "$commit" >"$theirs/$ref"
	echo "ref: $ref" >"$theirs/HEAD"
fi
git --git-dir="$theirs" for-each-ref --no-merged="$commit" --format='^%(objectname)' refs/heads refs/tags refs/stash >"$theirs/paddock/setup-commits"

# New files are ignored from now on. In a name that git quotes, ? stands for what is hard to spell.
git ls-files --others --exclude-standard --directory --no-empty-directory -- "$@" >"$temp/new"
# So are those that .gitignore covers, since that may change.
git status --porcelain --ignored=matching --ignore-submodules -- "$@" | sed -n 's/^!! //p' >"$temp/ignored"
echo >>"$theirs/info/exclude"
sed -e '/^"/!s/[[*? ]/\\&/g' -e '/^"/{s/^"//;s/"$//;s/\\[0-7][0-7][0-7]/?/g;s/\\./?/g;s/[[* ]/?/g;}' \
	-e 's|^|/|' "$temp/new" "$temp/ignored" >>"$theirs/info/exclude"

# Changed files are hidden from "git add". snapshot.sh takes those that differ from setup-index.
git update-index -q --no-split-index --ignore-submodules --refresh >/dev/null || true
if readable "$theirs/index"; then cp -p "$GIT_DIR/index" "$theirs/index"; fi # so that git need not read them all again
git diff-files --name-only --ignore-submodules=dirty -- "$@" >"$theirs/paddock/setup-changes"
if [ -s "$theirs/paddock/setup-changes" ]; then
	git update-index --no-split-index --remove --info-only --stdin <"$theirs/paddock/setup-changes"
	cp "$GIT_DIR/index" "$theirs/paddock/setup-index"
	GIT_INDEX_FILE=$theirs/index git update-index --no-split-index --assume-unchanged --stdin <"$theirs/paddock/setup-changes"
fi
edited_submodules >"$theirs/paddock/setup-submodules"
lines "$temp/new" >&3
lines "$theirs/paddock/setup-changes" >&3
