//go:build !linux

package supervisor

import "syscall"

// Only Linux lets a process adopt orphans. Elsewhere a command's process group is all that is ended.

func becomeInit() error { return nil }

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func killOrphans(forks) {}

func processes() []int { return nil }

func children(forks) []int { return nil }
