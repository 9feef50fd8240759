//go:build !linux

package purge

import "golang.org/x/sys/unix"

// chmodDir follows no link.
func chmodDir(parent int, name string, mode uint32) error {
	return unix.Fchmodat(parent, name, mode, unix.AT_SYMLINK_NOFOLLOW)
}
