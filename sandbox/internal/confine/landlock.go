//go:build linux && (amd64 || arm64)

package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// resolveUnixABI is the first version of Landlock that governs Unix sockets reached by path.
const resolveUnixABI = 9

// CanFenceSockets reports whether the kernel's Landlock is new enough for [FenceSockets].
func CanFenceSockets() bool { return hasLandlock(resolveUnixABI) }

// FenceSockets refuses connections to Unix sockets that other processes serve, except those allowed.
func FenceSockets(allowed []string) error {
	return fence(unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, allowed, mustExist)
}

func hasLandlock(version uintptr) bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= version
}

// presence says whether a path that a fence allows has to be there.
type presence bool

const (
	mustExist   presence = true
	mayBeAbsent presence = false
)

// fence refuses one kind of access, except at or below the allowed paths.
func fence(access uint64, allowed []string, paths presence) error {
	// Any ruleset forbids moving a file between directories unless it grants that too.
	ruleset, err := newRuleset(access | unix.LANDLOCK_ACCESS_FS_REFER)
	if err != nil {
		return err
	}
	defer unix.Close(int(ruleset))
	if err := grant(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		return err
	}
	for _, path := range allowed {
		if err := grant(ruleset, path, access); err != nil && (paths == mustExist || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return enforce(ruleset)
}

func newRuleset(handled uint64) (uintptr, error) {
	attr := struct{ handled uint64 }{handled}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	return ruleset, nil
}

func enforce(ruleset uintptr) error {
	if err := forbidNewPrivileges(); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("enforce a Landlock ruleset: %w", errno)
	}
	return nil
}

func grant(ruleset uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open %s for a Landlock rule: %w", path, err)
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("add a Landlock rule for %s: %w", path, errno)
	}
	return nil
}

func forbidNewPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid new privileges: %w", err)
	}
	return nil
}
