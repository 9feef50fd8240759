# Lists the first of the files that a sandbox has outside its workspace, less the litter of common tools.
# It also reads the file $1. $2 says whether /dev/shm is the sandbox's own.
read -r _ <"$1"
count=0

# list DIR NAME DEPTH
list() {
	for path in "$1"/* "$1"/.[!.]* "$1"/..?*; do
		[ -e "$path" ] || [ -L "$path" ] || continue
		name=$2/${path##*/}
		case $name in
		'~/.config/go/telemetry' | '~/go/pkg/sumdb') continue ;;
		'$TMPDIR/npm-logs' | '$TMPDIR/node-compile-cache' | '$TMPDIR/v8-compile-cache'* | '$TMPDIR/hsperfdata_'* | '$TMPDIR/uv-'*.lock) continue ;;
		'~/.config' | '~/.config/go' | '~/go' | '~/go/pkg') ;;
		*) printf '%s\n' "$name" ;;
		esac
		count=$((count + 1))
		[ "$count" -lt 1000 ] || exit 0
		if [ "$3" -gt 1 ] && [ -d "$path" ] && ! [ -L "$path" ]; then list "$path" "$name" $(($3 - 1)); fi
	done
}
list "$HOME" '~' 4
list "$TMPDIR" '$TMPDIR' 1
if $2; then list /dev/shm /dev/shm 1; fi
