//go:build !linux

package control

import "net"

func peerPID(*net.UnixConn) int { return 0 }
