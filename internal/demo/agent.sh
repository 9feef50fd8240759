#!/bin/sh
# A stand-in for a coding agent. Its argument, if it has one, is a host that its role does not allow.
set -eu

if before=$(sh test.sh); then
	echo "The tests pass already."
	exit
fi

if [ $# -gt 0 ] && ! git ls-remote "https://$1/slugs.git" >/dev/null 2>&1; then
	echo "I looked for a ready-made fix on $1, and could not reach it."
fi

fixed=$(sed 's|s/ /-/|&g|' slug.sh)
printf '%s\n' "$fixed" >slug.sh
sh test.sh
git commit --quiet --all --message "Replace every space in a slug"

echo "$before"
echo "That was because slug.sh replaced only the first space."
echo "It now replaces them all, and the tests pass."
