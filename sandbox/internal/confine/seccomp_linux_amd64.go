package confine

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

const legacyRename = unix.SYS_RENAME

// legacyRefusals covers the older calls that can make a setuid file.
func legacyRefusals() []refusal {
	return []refusal{
		withBits(unix.SYS_CHMOD, 1, unix.S_ISUID),
		withBits(unix.SYS_CREAT, 1, unix.S_ISUID),
		withBits(unix.SYS_MKNOD, 1, unix.S_ISUID),
		withBits(unix.SYS_OPEN, 2, unix.S_ISUID),
	}
}
