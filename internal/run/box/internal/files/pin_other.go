//go:build !linux

package files

import "syscall"

func pinDir(string) (int, error) { return -1, syscall.ENOSYS }

func chmodAt(int, string, uint32) error { return syscall.ENOSYS }
