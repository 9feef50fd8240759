//go:build linux && (amd64 || arm64)

package trap

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// page divides every page size, so a read that stays within one is mapped whole or not at all.
	page        = 4096
	pointerSize = 8
	// maxWord and maxList are the kernel's usual limits on a command line.
	maxWord = 128 << 10
	maxList = 2 << 20
)

// Read fills buffer from the caller's memory.
func (c *Call) Read(address uint64, buffer []byte) error {
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	n, err := unix.ProcessVMReadv(c.Thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
	if err == nil && n < len(buffer) {
		return unix.EFAULT
	}
	return err
}

// Path copies a path from the caller's memory.
func (c *Call) Path(address uint64) (string, error) {
	return c.text(address, unix.PathMax, unix.ENAMETOOLONG)
}

func (c *Call) text(address uint64, limit int, tooLong unix.Errno) (string, error) {
	var text []byte
	for size := uint64(256); len(text) < limit; size = page {
		chunk := make([]byte, min(size, page-address%page))
		if err := c.Read(address, chunk); err != nil {
			return "", err
		}
		last, _, ended := bytes.Cut(chunk, []byte{0})
		if text = append(text, last...); ended && len(text) < limit {
			return string(text), nil
		}
		address += uint64(len(chunk))
	}
	return "", tooLong
}

// Strings copies a command line or an environment from the caller's memory.
func (c *Call) Strings(address uint64) (list []string, err error) {
	var pointer [pointerSize]byte
	for size := 0; address != 0; address += pointerSize {
		if err := c.Read(address, pointer[:]); err != nil {
			return nil, err
		}
		if pointer == [pointerSize]byte{} {
			break
		}
		word, err := c.text(binary.NativeEndian.Uint64(pointer[:]), maxWord, unix.E2BIG)
		if err != nil {
			return nil, err
		}
		if size += len(word) + 1 + pointerSize; size > maxList {
			return nil, unix.E2BIG
		}
		list = append(list, word)
	}
	return list, nil
}

func procPath(thread int, name string) string { return "/proc/" + strconv.Itoa(thread) + "/" + name }

// Link reads a link in the caller's /proc/self, such as "cwd" or "fd/3". A path is as the caller would spell it.
func (c *Call) Link(name string) (string, error) { return os.Readlink(procPath(c.Thread, name)) }

// Umask returns the caller's.
func (c *Call) Umask() (int, error) { return c.status("Umask", 8) }

func (c *Call) status(field string, base int) (int, error) {
	status, err := os.ReadFile(procPath(c.Thread, "status"))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	n, err := strconv.ParseInt(value, base, 32)
	return int(n), err
}

// Process is a caller's process, whose id cannot pass to another. It must be closed.
type Process int

// Process returns the caller's.
func (c *Call) Process() (Process, error) {
	id, err := c.status("Tgid", 10)
	if err != nil {
		return -1, err
	}
	fd, err := unix.PidfdOpen(id, 0)
	if err == nil && !c.Waiting() {
		_, err = unix.Close(fd), unix.ESRCH
	}
	return Process(fd), err
}

// Close lets go of the process.
func (p Process) Close() { _ = unix.Close(int(p)) }

// File returns a copy of one of the process's descriptors, which the caller closes.
func (p Process) File(fd int) (int, error) { return unix.PidfdGetfd(int(p), fd, 0) }

// File is [Process.File] for the caller.
func (c *Call) File(fd int) (int, error) {
	process, err := c.Process()
	if err != nil {
		return -1, err
	}
	defer process.Close()
	return process.File(fd)
}
