#!/bin/sh
# Prints a title as the last part of a URL: "Hello World" becomes "hello-world".
printf '%s\n' "$1" | tr 'A-Z' 'a-z' | sed 's/ /-/'
