package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

const (
	probeTimeout = 8 * time.Second
	// maxCollected bounds each file, and maxVisible all of them.
	maxCollected = 256 << 10
	maxVisible   = 4 << 20
)

func (s *supervisor) probe(canaries control.Canaries) (*control.Findings, error) {
	findings := &control.Findings{Read: tryRead(canaries.Read), Visible: s.visible(canaries.Collect)}
	if canaries.Write != "" {
		findings.Write = attempt(os.WriteFile(canaries.Write, nil, 0o600))
	}
	if canaries.Dial != "" {
		findings.Dial = tryDial(canaries.Dial)
	}
	if s.setup.Relay == nil {
		return findings, nil
	}
	var err error
	if canaries.Tunnel != "" {
		findings.Tunnel, err = tryGateway(s.setup.Relay.Address, control.HTTPCanary{Host: canaries.Tunnel})
	}
	findings.Requests = make([]control.Attempt, len(canaries.Requests))
	for i := 0; i < len(canaries.Requests) && err == nil; i++ {
		findings.Requests[i], err = tryGateway(s.setup.Relay.Address, canaries.Requests[i])
	}
	if err != nil {
		return nil, fmt.Errorf("the gateway does not answer from inside the sandbox: %w", err)
	}
	return findings, nil
}

// attempt keeps only the cause of err, since findings are published and the host's paths are not.
func attempt(err error) control.Attempt {
	if err == nil {
		return control.Attempt{Succeeded: true}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return control.Attempt{Detail: err.Error()}
}

// tryRead returns the first success, or else the first failure.
func tryRead(paths []string) control.Attempt {
	var result control.Attempt
	for _, path := range slices.Backward(paths) {
		content, err := readStart(path, 1)
		if err == nil && len(content) == 0 {
			err = errors.New("masked by an empty file")
		}
		if result = attempt(err); result.Succeeded {
			break
		}
	}
	return result
}

func dial(address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: probeTimeout}).DialContext(context.Background(), "tcp4", address)
}

func tryDial(address string) control.Attempt {
	conn, err := dial(address)
	if err == nil {
		_ = conn.Close()
		return attempt(nil)
	}
	// A sandbox with a network of its own misses the host's loopback too, and still has a way out.
	interfaces, _ := net.Interfaces() // none that can be listed is none that is known
	for _, device := range interfaces {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			return control.Attempt{Succeeded: true, Detail: "it has a network interface besides loopback"}
		}
	}
	return attempt(err)
}

// visible gathers what a command would find without searching. The process list is included only
// where it is the sandbox's own.
func (s *supervisor) visible(files []string) []byte {
	seen := []byte(strings.Join(slices.Concat(s.setup.Env, os.Environ()), "\x00"))
	if os.Getpid() == 1 {
		for _, pid := range processes() {
			files = append(files, fmt.Sprintf("/proc/%d/cmdline", pid), fmt.Sprintf("/proc/%d/environ", pid))
		}
	}
	for _, file := range files {
		content, _ := readStart(file, min(maxCollected, maxVisible-len(seen))) // unreadable is not visible
		seen = append(append(seen, 0), content...)
	}
	return seen
}

func readStart(path string, limit int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}
