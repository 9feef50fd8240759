package wire

import "syscall"

// closeOnExec keeps a received descriptor from whatever the service starts meanwhile.
const closeOnExec = syscall.MSG_CMSG_CLOEXEC
