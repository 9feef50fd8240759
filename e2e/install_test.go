package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

const modulePath = "github.com/paddock-app/paddock"

// output runs a command in dir, with variables added to the environment, and ends the test if it fails.
func output(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// demoWith runs the demo of an installed binary, in a directory that has nothing of the checkout.
func demoWith(t *testing.T, dir, binary string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, "demo")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir}
	testenv.DropRoot(t, cmd, dir)
	out, _ := cmd.CombinedOutput()
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 0)
	contains(t, string(out), "The issue became a pull request")
}

func TestInstallFromThePackage(t *testing.T) {
	t.Parallel()
	testenv.Bubblewrap(t)
	dpkg, dir := testenv.Program(t, "dpkg-deb"), testenv.ShortDir(t)
	// Only this machine's platform, and from the build cache that the other tests have filled.
	output(t, dir, []string{"BUILD_FLAGS="}, filepath.Join(checkout(t), "scripts", "dist.sh"), dir, "linux/"+runtime.GOARCH)
	contains(t, output(t, dir, nil, "sha256sum", "--check", "SHA256SUMS"), ".deb: OK", ".tar.gz: OK")
	packages, _ := filepath.Glob(filepath.Join(dir, "*.deb"))
	contains(t, output(t, dir, nil, dpkg, "--field", packages[0]), "Package: paddock", "Architecture: "+runtime.GOARCH, "Depends: bubblewrap")
	contains(t, output(t, dir, nil, dpkg, "--contents", packages[0]),
		"root/root", "systemd/system/paddock.service", "paddock/apparmor/bwrap", "completions/paddock", "docs/operators/operating.md")

	output(t, dir, nil, dpkg, "--extract", packages[0], "root")
	output(t, dir, nil, "sh", "-ec", "tar -xzf ./*.tar.gz; cmp paddock_*/paddock root/usr/bin/paddock")
	binary := filepath.Join(dir, "root", "usr", "bin", "paddock")
	file, err := elf.Open(binary)
	succeed(t, err)
	defer file.Close()
	equal(t, "needs a loader", slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
	demoWith(t, dir, binary)
}

func TestInstallWithGo(t *testing.T) {
	t.Parallel()
	testenv.Bubblewrap(t)
	dir := testenv.ShortDir(t)
	origin := filepath.Join(dir, "origin")
	output(t, checkout(t), []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=/dev/null"}, "sh", "-ec",
		`git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm test; git tag v0.0.1`)

	// The usual module cache saves compiling every dependency again. With no network, and with the
	// places where this module would land covered, it is left as it was.
	jail := []string{"bwrap", "--dev-bind", "/", "/", "--unshare-net"}
	cache := output(t, dir, nil, "go", "env", "GOMODCACHE")
	for _, covered := range []string{"cache/vcs", "cache/download/" + filepath.Dir(modulePath), filepath.Dir(modulePath)} {
		jail = append(jail, "--tmpfs", filepath.Join(cache, covered))
	}
	// Of the usual flags only this one is kept, since compiled dependencies are reused only if it agrees.
	trimPath := "-trimpath=" + strconv.FormatBool(strings.Contains(output(t, dir, nil, "go", "env", "GOFLAGS"), "-trimpath"))
	output(t, dir, []string{
		"GODEBUG=goindex=0", // the index would remember the files of an earlier v0.0.1
		"GOBIN=" + dir, "CGO_ENABLED=0", "GOFLAGS=" + trimPath, "GOPROXY=off", "GONOPROXY=" + modulePath, "GOSUMDB=off",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
	}, append(jail, "go", "install", "-ldflags=-s -w", modulePath+"/cmd/app@v0.0.1")...)

	binary := filepath.Join(dir, "paddock")
	succeed(t, os.Rename(filepath.Join(dir, "app"), binary))
	contains(t, output(t, dir, nil, binary, "version"), "paddock v0.0.1 ")
	demoWith(t, dir, binary)
}

func checkout(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("..")
	succeed(t, err)
	return dir
}
