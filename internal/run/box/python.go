package box

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox"
)

// hook sends Python's file operations to the broker, and then does what the command line asks.
//
//go:embed hook.py
var hook string

// findPython asks the service's python3 where it really is, since what is on PATH may be a version manager's script.
func findPython(ctx context.Context) (string, error) {
	cmd := exec.CommandContext(ctx, "python3", "-I", "-S", "-c", "import os, sys; print(os.path.realpath(sys.executable))")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the host has no working python3 (%w); install it there", err)
	}
	return strings.TrimSpace(string(path)), nil
}

func (b *Broker) pythonChild(args, env []string, dir string) (sandbox.Child, error) {
	python, err := b.python()
	command := []string{python, "-B", "-s", "-S", "-X", "utf8", "-c", hook, wire.InterpreterSocket, dir}
	return sandbox.Child{Cmd: sandbox.Cmd{Args: append(command, args...)}, Interpreter: true, Env: env}, err
}
