package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestMain(m *testing.M) {
	actAsHelper()
	syscall.Exit(m.Run()) // with os.Exit the race detector would linger for a second in every copy
}

// subject is a way to build a sandbox that the conformance tests are run against.
type subject struct {
	name string
	// adapt requires the prerequisites and completes the Spec. Inside there must be a POSIX shell
	// with the usual tools.
	adapt func(testing.TB, *Spec)
}

func unconfined() subject { return subject{"none", func(_ testing.TB, s *Spec) { s.Mode = None }} }

func jailed() subject {
	return subject{"claude", func(tb testing.TB, s *Spec) { testenv.Bubblewrap(tb); s.Mode = Claude }}
}

// confinedSubjects has a line for each mode that keeps its commands from the host.
func confinedSubjects() []subject { return []subject{jailed(), contained(), boxed()} }

func allSubjects() []subject { return append(confinedSubjects(), unconfined()) }

func forEach(t *testing.T, subjects []subject, test func(*testing.T, *fixture)) {
	t.Helper()
	for _, subject := range subjects {
		run := func(t *testing.T) { test(t, newFixture(t, subject)) }
		// Paddock builds these with its own user's rights, so root can hide a fault or cause one.
		both := subject.name == string(None) || subject.name == string(Claude) || subject.name == string(Box)
		root := os.Geteuid() == 0
		if !both || root {
			t.Run(subject.name, run)
		}
		if both && (!root || !testing.Short()) { // root starts a copy of the test binary as a second user
			t.Run(subject.name+"-unprivileged", func(t *testing.T) { testenv.Unprivileged(t, run) })
		}
	}
}

// inJail runs a test of what only claude mode promises.
func inJail(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	forEach(t, []subject{jailed()}, test)
}

// fixture is a small host: a data directory holding a key and this sandbox's directories, and
// whatever a test puts beside it. The Spec may be changed until the first command.
type fixture struct {
	Spec
	tb      testing.TB
	dir     string
	sandbox *Sandbox
}

func newFixture(tb testing.TB, subject subject) *fixture {
	tb.Helper()
	f := &fixture{tb: tb, dir: testenv.ShortDir(tb)}
	f.Spec = Spec{
		Workspace: f.mkdir("data/session/work"), Scratch: f.mkdir("data/session/scratch"),
		Throwaway: true, Hidden: []string{f.path("data"), f.write("app.pem", "the key")},
	}
	subject.adapt(tb, &f.Spec)
	return f
}

// path takes a relative name to start at the fixture's directory.
func (f *fixture) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

func (f *fixture) must(err error) {
	f.tb.Helper()
	if err != nil {
		f.tb.Fatal(err)
	}
}

func (f *fixture) mkdir(name string) string {
	f.tb.Helper()
	f.must(os.MkdirAll(f.path(name), 0o755))
	return f.path(name)
}

func (f *fixture) write(name, content string) string {
	f.tb.Helper()
	f.mkdir(filepath.Dir(name))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o755))
	return f.path(name)
}

func (f *fixture) symlink(target, name string) string {
	f.tb.Helper()
	f.mkdir(filepath.Dir(name))
	f.must(os.Symlink(target, f.path(name)))
	return f.path(name)
}

func (f *fixture) read(name string) string {
	f.tb.Helper()
	content, err := os.ReadFile(f.path(name))
	f.must(err)
	return string(content)
}

func (f *fixture) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// spec completes the Spec with the environment that its mode asks for.
func (f *fixture) spec() Spec {
	f.tb.Helper()
	layout, err := f.Layout()
	f.must(err)
	spec := f.Spec
	spec.Env = append([]string{"PATH=" + layout.Path, "HOME=" + layout.Home, "TMPDIR=" + layout.Temp, "HOST=" + f.dir}, f.Env...)
	return spec
}

func (f *fixture) open() *Sandbox {
	f.tb.Helper()
	if f.sandbox == nil {
		sandbox, err := Open(f.tb.Context(), f.spec())
		f.must(err)
		f.sandbox = sandbox
		f.tb.Cleanup(func() { f.must(sandbox.Close()) })
	}
	return f.sandbox
}

func (f *fixture) refusesToOpen(reason string) {
	f.tb.Helper()
	sandbox, err := Open(f.tb.Context(), f.spec())
	if err == nil {
		f.must(sandbox.Close())
	}
	if err == nil || !strings.Contains(err.Error(), reason) {
		f.tb.Errorf("Open: %v, want an error with %q", err, reason)
	}
}

// sh runs a script, in which $HOST is the fixture's directory, and returns all its output.
func (f *fixture) sh(script string) (string, Exit) {
	f.tb.Helper()
	var output bytes.Buffer
	exit, err := f.open().Run(f.tb.Context(), Cmd{Args: []string{"sh", "-ec", script}, Stdout: &output, Stderr: &output})
	f.must(err)
	return strings.TrimSpace(output.String()), exit
}

func (f *fixture) allows(script, want string) {
	f.tb.Helper()
	if output, exit := f.sh(script); exit.Code != 0 || output != want {
		f.tb.Errorf("%s\nexit %d with %q, want 0 with %q", script, exit.Code, output, want)
	}
}

// refuses requires script to fail for one of the reasons.
func (f *fixture) refuses(script string, reasons ...string) {
	f.tb.Helper()
	output, exit := f.sh(script)
	for _, reason := range reasons {
		if exit.Code != 0 && strings.Contains(strings.ToLower(output), reason) {
			return
		}
	}
	f.tb.Errorf("%s\nexit %d with %q, want a failure with one of %q", script, exit.Code, output, reasons)
}

// The reasons for which the kernel refuses.
const (
	readOnly     = "read-only file system"
	noSuchFile   = "no such file"
	busy         = "busy"
	notPermitted = "operation not permitted"
	denied       = "permission denied"
)

// serve answers every connection with one line.
func (f *fixture) serve(listener net.Listener, answer func(net.Conn) string) {
	f.tb.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = fmt.Fprint(conn, answer(conn))
			_ = conn.Close()
		}
	}()
}

func (f *fixture) serveSocket(name string) string {
	f.tb.Helper()
	f.mkdir(filepath.Dir(name))
	listener, err := Listen(f.path(name))
	f.must(err)
	f.serve(listener, func(net.Conn) string { return "hello" })
	return f.path(name)
}

// gateway stands in for the gateway, on a path too long for a socket address.
func (f *fixture) gateway(status int) {
	f.tb.Helper()
	f.Socket = filepath.Join(f.mkdir("data/"+strings.Repeat("long", 30)), "socket")
	listener, err := Listen(f.Socket)
	f.must(err)
	f.serve(listener, func(conn net.Conn) string {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err != nil {
			return "not a request"
		}
		return fmt.Sprintf("HTTP/1.1 %d %s\r\n\r\n", status, http.StatusText(status))
	})
}

// helper makes this test binary available to scripts as $HELPER; see actAsHelper.
func (f *fixture) helper() {
	f.tb.Helper()
	self, err := os.Executable()
	f.must(err)
	f.ReadOnlyMounts, f.Env = append(f.ReadOnlyMounts, self), append(f.Env, "HELPER="+self+" "+helperFlag)
}

func stops(posture Posture, what string) (stopped bool, err error) {
	for _, row := range posture.Rows {
		if strings.Contains(strings.Join(row.Enforced, "\n"), what) {
			return true, nil
		}
		if strings.Contains(strings.Join(row.NotEnforced, "\n"), what) {
			return false, nil
		}
	}
	return false, errors.New("the posture does not mention " + what)
}

func (f *fixture) claims(what string, want bool) {
	f.tb.Helper()
	if got, err := stops(f.open().Posture(), what); err != nil || got != want {
		f.tb.Errorf("stopped from %q = %v (%v), want %v", what, got, err, want)
	}
}
