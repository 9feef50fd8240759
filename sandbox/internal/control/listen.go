package control

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
)

// maxSocketPath is the longest path that fits a socket address on both Linux and macOS.
const maxSocketPath = 103

// Listen listens on a Unix socket at path, which on Linux may be of any length. Closing the listener
// leaves the file.
func Listen(path string) (*net.UnixListener, error) {
	if len(path) > maxSocketPath {
		if runtime.GOOS != "linux" {
			return nil, fmt.Errorf("socket path %s is over %d bytes: use a shorter directory", path, maxSocketPath)
		}
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	// By the time of Close the descriptor in the path may name another directory.
	listener.SetUnlinkOnClose(false)
	return listener, nil
}
