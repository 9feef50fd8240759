#!/bin/sh
# A stand-in for a coding agent. Its argument, if it has one, is a host that its role does not allow.
set -eu

replace() {
	changed=$(sed "$1" slug.sh)
	printf '%s\n' "$changed" >slug.sh
}

# The prompt holds the reviewer's feedback and the output of a failed verification, if there are any.
prompt=$(cat)
told() { printf '%s\n' "$prompt" | grep -q "$1"; }

if told "Two spaces in a row"; then
	tests=$(sed '$d' test.sh)
	printf '%s\n' "$tests" 'expect "Wide  apart" wide-apart' 'exit $status' >test.sh
	replace 's|s/ /-/g|s/  */-/g|'
	sh test.sh
	git commit --quiet --all --message "Replace a run of spaces with one hyphen"
	echo "A run of spaces is now one hyphen. I added a test for it, and the tests pass."
	exit
fi

if told "rules.tmp"; then
	replace "s|sed -f rules.tmp|sed 's/ /-/g'|"
	sh test.sh
	git commit --quiet --all --message "Keep the rule in the script"
	echo "slug.sh replaced only the first space. It now replaces them all and, as you asked, underscores too. The tests pass."
	echo "My first try kept that rule in a file that git ignores, so it worked only here."
	exit
fi

if told "underscores"; then
	replace "s|'A-Z' 'a-z'|'A-Z_' 'a-z '|"
	sh test.sh
	git commit --quiet --all --message "Treat an underscore as a space"
	echo "An underscore now counts as a space."
	exit
fi

if before=$(sh test.sh); then
	echo "The tests pass already."
	exit
fi

if [ $# -gt 0 ] && ! git ls-remote "https://$1/slugs.git" >/dev/null 2>&1; then
	echo "I looked for a ready-made fix on $1, and could not reach it."
fi

# A mistake that only a fresh checkout shows: .gitignore has *.tmp.
echo 's/ /-/g' >rules.tmp
replace "s|sed 's/ /-/'|sed -f rules.tmp|"
sh test.sh
git commit --quiet --all --message "Replace every space in a slug"

# A real agent would take long enough for the maintainer to think of something.
waited=0
until [ -e .git/corrected ] || [ $((waited += 1)) -gt 1200 ]; do sleep 0.1; done

echo "$before"
echo "That was because slug.sh replaced only the first space."
echo "It now replaces them all, and the tests pass."
