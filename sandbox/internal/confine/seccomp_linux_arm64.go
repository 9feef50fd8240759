package confine

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// legacyRename is the number of no call.
const legacyRename = firstX32Call

// legacyRefusals is empty, since arm64 never had the older calls.
func legacyRefusals() []refusal { return nil }
