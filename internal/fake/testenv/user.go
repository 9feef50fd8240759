package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// nobody is the user and group that stand in for an ordinary user when the tests run as root.
const nobody = 65534

// Unprivileged runs test as a user who is not root. Under root it starts the test binary again
// as "nobody" for t alone, so it must be the only thing that t does, and test cannot read the
// package's testdata or anything in root's home directory.
func Unprivileged(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	if os.Geteuid() != 0 {
		test(t)
		return
	}
	home := ShortDir(t)
	cmd := exec.CommandContext(t.Context(), copyOfTestBinary(t, home), "-test.v", "-test.run="+only(t))
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), strictVariable + "=" + os.Getenv(strictVariable)}
	DropRoot(t, cmd, home)

	out, err := cmd.CombinedOutput()
	switch {
	case err == nil && strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("as an unprivileged user:\n%s", out)
	default:
		t.Fatalf("as an unprivileged user: %v\n%s", err, out)
	}
}

// DropRoot makes cmd run as a user who is not root, and gives that user the directories, which
// must come from [ShortDir]. It does nothing unless the tests run as root.
func DropRoot(tb testing.TB, cmd *exec.Cmd, dirs ...string) {
	tb.Helper()
	if os.Geteuid() != 0 {
		return
	}
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(path, nobody, nobody)
		})
		if err != nil {
			tb.Fatal(err)
		}
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
}

// copyOfTestBinary is needed because the go command keeps the original in a private directory.
func copyOfTestBinary(t *testing.T, dir string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// A copy written by this process could still be open in a child that a parallel test is
	// starting, and then could not be executed.
	path := filepath.Join(dir, filepath.Base(self))
	if out, err := exec.CommandContext(t.Context(), "cp", self, path).CombinedOutput(); err != nil {
		t.Fatalf("copy the test binary: %v: %s", err, out)
	}
	return path
}

// only returns the -test.run pattern that selects t and nothing else.
func only(t *testing.T) string {
	t.Helper()
	parts := strings.Split(t.Name(), "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	return strings.Join(parts, "/")
}
