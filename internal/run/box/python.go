package box

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// findPython returns where the service's python3 really is. What is on PATH may be a version manager's script, which has to be asked.
func findPython(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("python3"); err == nil {
		if binary, err := elf.Open(path); err == nil {
			_ = binary.Close()
			if path, err = filepath.EvalSymlinks(path); err == nil && strings.HasPrefix(filepath.Base(path), "python") {
				return path, nil
			}
		}
	}
	cmd := exec.CommandContext(ctx, "python3", "-I", "-S", "-c", "import os, sys; print(os.path.realpath(sys.executable))")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("the host has no working python3 (%w); install it there", err)
	}
	return strings.TrimSpace(string(path)), nil
}
