#!/bin/sh
status=0

expect() {
	got=$(sh slug.sh "$1")
	if [ "$got" != "$2" ]; then
		echo "FAIL: \"$1\" gave \"$got\", want \"$2\""
		status=1
	fi
}

expect "Paddock" paddock
expect "Hello World" hello-world
expect "Label an issue" label-an-issue
exit $status
