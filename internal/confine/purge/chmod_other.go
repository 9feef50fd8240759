//go:build !linux

package purge

import "golang.org/x/sys/unix"

// ChmodDir changes the mode of a directory in parent, and follows no link.
func ChmodDir(parent int, name string, mode uint32) error {
	return unix.Fchmodat(parent, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}
