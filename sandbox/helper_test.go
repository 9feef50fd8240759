package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const helperFlag = "--sandbox-test-helper"

// actAsHelper does one thing that a shell cannot, if the test binary was started for that.
func actAsHelper() {
	if len(os.Args) < 3 || os.Args[1] != helperFlag {
		return
	}
	if err := help(os.Args[2], os.Args[3:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	syscall.Exit(0) // the race detector would linger for a second
}

func help(action string, args []string) error {
	switch action {
	case "dial":
		return talk(args[0], args[1])
	case "listen":
		listener, err := Listen(args[0])
		if err != nil {
			return err
		}
		defer listener.Close()
		_, err = new(net.Dialer).DialContext(context.Background(), "unix", args[0])
		return err
	case "type":
		return unix.IoctlSetPointerInt(0, unix.TIOCSTI, 'x')
	case "allocate":
		memory, err := syscall.Mmap(-1, 0, 512<<20, syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		for i := 0; i < len(memory); i += 4096 {
			memory[i] = 1
		}
		return err
	case "hold":
		return holdMemory(args[0] == "shared", args[1])
	case "open":
		return openForever(args[0])
	case "registry":
		return serveRegistry()
	case "service":
		return runForever(Mode(args[0]), args[1], args[2])
	}
	return exec.ErrNotFound
}

// holdMemory uses that many mebibytes until it is killed.
func holdMemory(shared bool, size string) error {
	mebibytes, err := strconv.Atoi(size)
	if err != nil {
		return err
	}
	flags := syscall.MAP_PRIVATE
	if shared {
		flags = syscall.MAP_SHARED
	}
	memory, err := syscall.Mmap(-1, 0, mebibytes<<20, syscall.PROT_WRITE, syscall.MAP_ANON|flags)
	if err != nil {
		return err
	}
	for i := 0; i < len(memory); i += 4096 {
		memory[i] = 1
	}
	time.Sleep(time.Hour)
	return nil
}

// talk sends standard input and prints the answer.
func talk(network, address string) error {
	conn, err := new(net.Dialer).DialContext(context.Background(), network, address)
	if err != nil {
		return err
	}
	if _, err := io.Copy(conn, os.Stdin); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, conn)
	return err
}

// runForever is a service for a test to kill.
func runForever(mode Mode, workspace, scratch string) error {
	sandbox, err := Open(context.Background(), Spec{Mode: mode, Workspace: workspace, Scratch: scratch, Env: []string{"PATH=" + hostPath()}})
	if err != nil {
		return err
	}
	_, err = sandbox.Run(context.Background(), Cmd{Args: []string{"sh", "-c", daemonise + "; echo ready; sleep 600"}, Stdout: os.Stdout})
	return err
}
