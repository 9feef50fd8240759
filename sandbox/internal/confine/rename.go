//go:build linux && (amd64 || arm64)

package confine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		call, _   uint32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id, _    uint64
		_, flags uint32
	}
)

// MendRenames lets the calling thread's commands rename any directory of the overlay at dir. An
// unprivileged overlay refuses that for one from its lower layer, and "git mv" then fails. So each
// rename waits while its directory is made anew in the upper layer, and then the kernel does it.
func MendRenames(dir string) error {
	var overlay unix.Stat_t
	if err := unix.Stat(dir, &overlay); err != nil {
		return err
	}
	instructions := program(nil)
	for _, call := range []uint32{legacyRename, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2} {
		instructions = append(instructions, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF})
	}
	listener, err := install(append(instructions, allow()), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if err != nil {
		return fmt.Errorf("an overlay needs Linux 5.19 or later: %w", err)
	}
	go serveRenames(listener, overlay.Dev) // on another thread, which has no filter
	return nil
}

func serveRenames(listener uintptr, device uint64) {
	for {
		var n notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
			if errno == unix.EINTR || errno == unix.ENOENT { // the second says that the caller gave up
				continue
			}
			_ = unix.Close(int(listener)) // Renames now fail, and do not wait for ever.
			return
		}
		if n.call == legacyRename {
			lift(n.path(unix.AT_FDCWD, n.args[0]), device)
		} else {
			lift(n.path(int32(n.args[0]), n.args[1]), device)
		}
		if n.call == unix.SYS_RENAMEAT2 && n.args[4]&unix.RENAME_EXCHANGE != 0 {
			lift(n.path(int32(n.args[2]), n.args[3]), device)
		}
		for answer := (response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}); ; {
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer))); errno != unix.EINTR {
				break
			}
		}
	}
}

// path returns one by which this process reaches what the caller has named, or "".
func (n *notification) path(dir int32, address uint64) string {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", n.thread))
	if err != nil {
		return ""
	}
	defer memory.Close()
	var buffer [unix.PathMax]byte
	size, _ := memory.ReadAt(buffer[:], int64(address)) // It may end before the buffer does.
	name, _, _ := bytes.Cut(buffer[:size], []byte{0})
	switch {
	case len(name) == 0 || name[0] == '/':
		return string(name)
	case dir == unix.AT_FDCWD:
		return fmt.Sprintf("/proc/%d/cwd/%s", n.thread, name)
	default:
		return fmt.Sprintf("/proc/%d/fd/%d/%s", n.thread, dir, name)
	}
}

// lift moves a directory of the overlay aside and back. If it fails, so does the caller's rename.
func lift(path string, device uint64) {
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	var stat unix.Stat_t
	if name == "" || name == "." || name == ".." || unix.Lstat(parent+name, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Dev != device {
		return
	}
	dir, err := unix.Open(parent, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(dir)
	aside := fmt.Sprint(".paddock-rename-", stat.Ino)
	_ = move(dir, name, dir, aside)
	_ = move(dir, aside, dir, name) // This also puts back a part that was moved.
}

// move renames an entry. A directory that cannot be renamed, or that is there already, has its entries moved instead.
func move(from int, name string, to int, newName string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(from, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	err := unix.Renameat2(from, name, to, newName, unix.RENAME_NOREPLACE)
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR || !errors.Is(err, unix.EXDEV) && !errors.Is(err, unix.EEXIST) && !errors.Is(err, unix.EACCES) {
		return err
	}
	if err := unix.Mkdirat(to, newName, 0o700); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	const openDir = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	source, err := unix.Openat(from, name, openDir, 0)
	if err != nil {
		return err
	}
	entries := os.NewFile(uintptr(source), name)
	defer entries.Close()
	target, err := unix.Openat(to, newName, openDir, 0)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	names, err := entries.Readdirnames(0)
	err = cmp.Or(err, unix.Fchmod(source, 0o700), unix.Fchmod(target, 0o700))
	for _, entry := range names {
		if err == nil {
			err = move(source, entry, target, entry)
		}
	}
	mode := stat.Mode &^ unix.S_IFMT
	if err = errors.Join(err, unix.Fchmod(source, mode), unix.Fchmod(target, mode)); err != nil {
		return err
	}
	return unix.Unlinkat(from, name, unix.AT_REMOVEDIR)
}
