// Package lfs carries Git LFS objects from a session's clone to the repository's server. It needs
// no git-lfs program, and reads no setting of the repository's.
package lfs

import (
	"bytes"
	"regexp"
	"strconv"
)

// MaxPointerBytes is the size from which Git LFS takes no file for a pointer.
const MaxPointerBytes = 1024

// Object names a large file by its SHA-256, in hexadecimal, and its size.
type Object struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// pointer is as lenient as git-lfs, which knows the format's earlier names and passes over blank lines.
var pointer = regexp.MustCompile(`^version (?:https://(?:git-lfs|hawser)\.github\.com/spec/v1|http://git-media\.io/v/2)[\r\n]+` +
	`(?:ext-.*\n\s*)*oid sha256:([0-9a-f]{64})[\r\n]+(?:ext-.*\n\s*)*size \+?(\d+)$`)

// ParsePointer returns the object that a file stands for, if it is a pointer to anything.
func ParsePointer(file []byte) (Object, bool) {
	if len(file) > MaxPointerBytes {
		return Object{}, false
	}
	match := pointer.FindSubmatch(bytes.TrimSpace(file))
	if match == nil {
		return Object{}, false
	}
	size, err := strconv.ParseInt(string(match[2]), 10, 64)
	return Object{OID: string(match[1]), Size: size}, err == nil && size > 0
}

// path is where a git directory keeps the object.
func (o Object) path() string { return "lfs/objects/" + o.OID[:2] + "/" + o.OID[2:4] + "/" + o.OID }
