// Package testenv gives tests what they need from the machine: programs, npm packages, the
// paddock binary and a user who is not root.
//
// A test that lacks a prerequisite is skipped with the reason. Under "make test", which installs
// every prerequisite first, it fails instead, so that a green run has left nothing out.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// strictVariable turns skips into failures when it is not empty.
const strictVariable = "PADDOCK_TEST_STRICT"

// Missing ends a test whose prerequisite is absent. The message says which.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv(strictVariable) != "" {
		tb.Fatalf("missing prerequisite: %s", reason)
	}
	tb.Skipf(`missing prerequisite: %s; "make test" installs what the tests need`, reason)
}

// Slow skips a test under -short, which "make quick" gives. The helpers for Docker, Postgres and
// the programs from npm call it themselves.
func Slow(tb testing.TB, why string) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("too slow for -short: " + why)
	}
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "%s is not on PATH", name)
	}
	return path
}

// Bubblewrap requires a bwrap that this host allows to create namespaces.
func Bubblewrap(tb testing.TB) {
	tb.Helper()
	if err := tryBubblewrap(); err != nil {
		Missing(tb, "%v", err)
	}
}

// HasBubblewrap is [Bubblewrap] as a script's condition. It returns an error where a skip would fail.
func HasBubblewrap() (bool, error) {
	err := tryBubblewrap()
	if os.Getenv(strictVariable) == "" {
		return err == nil, nil
	}
	return err == nil, err
}

var tryBubblewrap = sync.OnceValue(func() error {
	trial := exec.Command("bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true")
	if out, err := trial.CombinedOutput(); err != nil {
		return fmt.Errorf("bwrap cannot start a sandbox here (%w): %s", err, out)
	}
	return nil
})

// NPMPackage returns the directory of one of the npm packages that "make test" installs.
func NPMPackage(tb testing.TB, name string) string {
	tb.Helper()
	return npmPath(tb, name)
}

// NPMProgram returns the path of a program from one of those packages, such as "claude".
func NPMProgram(tb testing.TB, name string) string {
	tb.Helper()
	Slow(tb, "it runs "+name)
	return npmPath(tb, filepath.Join(".bin", name))
}

// NPMPath returns PATH with those programs at its front.
func NPMPath() string {
	return filepath.Join(npmModules(), ".bin") + string(os.PathListSeparator) + os.Getenv("PATH")
}

func npmModules() string { return filepath.Join(toolsDir(), "npm", "node_modules") }

// CondaPackage returns the prefix of one of the conda-forge packages that "make test" installs. It can
// only where there is micromamba, so elsewhere the test is always skipped.
func CondaPackage(tb testing.TB, name string) string {
	tb.Helper()
	prefix := filepath.Join(toolsDir(), "conda", name)
	if _, err := os.Stat(filepath.Join(prefix, "installed")); err != nil {
		if _, err := exec.LookPath("micromamba"); err != nil {
			tb.Skipf("%s comes from conda-forge, and micromamba is not on PATH", name)
		}
		Missing(tb, "%s is not installed from conda-forge", name)
	}
	return prefix
}

// SystemPython returns the path of the system's Python, which must have the module.
func SystemPython(tb testing.TB, module string) string {
	tb.Helper()
	const python = "/usr/bin/python3"
	if exec.CommandContext(tb.Context(), python, "-c", "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))", module).Run() != nil {
		Missing(tb, "%s lacks %s", python, module)
	}
	return python
}

// NPMClient returns the directory of a package manager that "make test" installs from npm. Those are kept off PATH.
func NPMClient(tb testing.TB, name string) string {
	tb.Helper()
	dir := filepath.Join(toolsDir(), "clients", "node_modules", name)
	if _, err := os.Stat(dir); err != nil {
		Missing(tb, "%s is not installed from npm (%v)", name, err)
	}
	return dir
}

func toolsDir() string {
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "paddock-tools")
}

func npmPath(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(npmModules(), name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "%s is not installed from npm (%v)", filepath.Base(name), err)
	}
	return path
}

// ShortDir returns a temporary directory whose path holds no symlink and leaves room for the name
// of a Unix socket, which TB.TempDir does not.
func ShortDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "pd") //nolint:usetesting // TempDir's path is too long.
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		tb.Fatal(err)
	}
	return resolved
}
