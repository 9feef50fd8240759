package testenv

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// binaryVariable names a paddock binary that is already built.
const binaryVariable = "PADDOCK_TEST_BINARY"

var (
	// startDir and startEnv are taken before a test can change them.
	startDir, _ = os.Getwd()   //nolint:gochecknoglobals // Constant once the process has started.
	startEnv    = os.Environ() //nolint:gochecknoglobals // Likewise.

	buildOnce = sync.OnceValues(build)
)

// Paddock returns the path of the static paddock binary, built from this checkout. Every test
// package shares one copy, which any user can run.
func Paddock(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv(binaryVariable); path != "" {
		return path
	}
	path, err := buildOnce()
	if err != nil {
		tb.Fatalf("build paddock: %v", err)
	}
	return path
}

func build() (string, error) {
	module, err := goCommand("list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	if err := dependOnSources(module); err != nil {
		return "", err
	}
	dir, err := lockBuildDir(module)
	if err != nil {
		return "", err
	}
	defer dir.Close()

	// The go command leaves a binary that is up to date alone. Without debug information it links faster.
	path := filepath.Join(dir.Name(), "paddock")
	_, err = goCommand("build", "-ldflags=-s -w", "-o", path, filepath.Join(module, "cmd", "app"))
	return path, err
}

func goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...) //nolint:noctx // The result outlives the test that asked first.
	cmd.Dir = startDir
	cmd.Env = append([]string{}, startEnv...)
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// dependOnSources lists every directory of the module. The go command notes what a test lists, so
// it will not reuse the test's cached result after the binary's sources have changed.
func dependOnSources(module string) error {
	return filepath.WalkDir(module, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return filepath.SkipDir
		}
		return err
	})
}

// lockBuildDir opens this user's directory for the checkout at module, locked until it is closed.
func lockBuildDir(module string) (*os.File, error) {
	sum := sha256.Sum256([]byte(module))
	path := filepath.Join("/tmp", fmt.Sprintf("paddock-test-%d-%x", os.Getuid(), sum[:4]))
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Getuid() {
		return nil, fmt.Errorf("%s belongs to another user; remove it", path)
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		dir.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return dir, nil
}
