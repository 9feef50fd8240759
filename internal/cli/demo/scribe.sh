# A stand-in for an agent that writes documents. Its argument, if it has one, is a host that its role does not allow.
set -eu

prompt=$(cat)
if [ -e SLUGS.md ]; then
	echo "Revised after a message." >>SLUGS.md
	echo "I got your message. Being a script, I only noted that in SLUGS.md."
	exit
fi

if [ $# -gt 0 ] && ! git ls-remote "https://$1/style.git" >/dev/null 2>&1; then
	echo "I could not reach the style guide on $1."
fi
printf '%s\n' "# Slugs" "" "A slug is a title in lower case, with hyphens for its spaces." "" >SLUGS.md
case $prompt in *"many examples"*) examples=60 pause=3 ;; *) examples=2 pause=0 ;; esac
n=0
while [ $((n += 1)) -le $examples ]; do
	echo "- \"Example $n\" becomes \`$(sh slug.sh "Example $n")\`." >>SLUGS.md
	echo "Wrote example $n of $examples."
	sleep $pause
done
echo "SLUGS.md now explains slugs, with examples."
