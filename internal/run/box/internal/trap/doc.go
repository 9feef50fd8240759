// Package trap receives the system calls that a seccomp filter has stopped, reads their arguments and answers them.
package trap
