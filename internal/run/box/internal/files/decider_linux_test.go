package files

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

const testRules = `
@id("no-keys") forbid(principal, action == Action::"fs:read", resource) when { context.input.path like "*/keys/*" };
@id("no-locks") forbid(principal, action == Action::"fs:write", resource) when { context.input.path like "*.lock" };
@id("keep-tests") forbid(principal, action == Action::"fs:delete", resource) when { context.input.path like "*/tests/*" };`

// fixture is a workspace, beside a directory that is none of the session's.
type fixture struct {
	*Decider
	t             *testing.T
	work, outside string
	// meanwhile, if set, runs once between a decision and what it allows.
	meanwhile func()
	rules     *policy.Policy
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{t: t, work: dir + "/work", outside: dir + "/outside"}
	f.must(err)
	for _, name := range []string{"work/src/a", "work/keys/a", "work/tests/a", "work/go.lock", "outside/a"} {
		f.must(os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755))
		f.must(os.WriteFile(dir+"/"+name, []byte(name), 0o644))
	}
	f.rules, err = policy.New(policy.Rules{
		Files: policy.Files{Workspace: f.work}, Sources: []policy.Source{{File: "test", Line: 1, Text: testRules}},
	}, policy.NewLog(nil))
	f.must(err)
	f.Decider = &Decider{
		Policy: f, Temp: t.TempDir(), Own: []string{f.work}, Roots: []string{f.work},
		Shared: []string{f.work, f.outside}, Fixed: []string{f.work + "/conf/fixed"},
	}
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) Admits(req policy.Request) bool { return f.rules.Admits(req) }

func (f *fixture) Decide(req policy.Request) policy.Decision {
	decision := f.rules.Decide(req)
	if swap := f.meanwhile; swap != nil {
		f.meanwhile = nil
		swap()
	}
	return decision
}

// do takes names in the workspace, and returns a file's content, "done", or why not.
func (f *fixture) do(req wire.Request) string {
	req.Path = f.work + "/" + req.Path
	if req.Op == wire.Rename || req.Op == wire.Link {
		req.Other = f.work + "/" + req.Other
	}
	reply, file := f.Answer(req)
	if file != nil {
		defer file.Close()
		content, _ := io.ReadAll(file)
		return "opened " + string(content)
	}
	if reply.Errno != 0 {
		return reply.Complaint + reply.Errno.Error()
	}
	return "done"
}

func (f *fixture) want(req wire.Request, want string) {
	f.t.Helper()
	if got := f.do(req); !strings.Contains(got, want) {
		f.t.Errorf("%+v gave %q, want %q", req, got, want)
	}
}

func read(name string) wire.Request { return wire.Request{Op: wire.Open, Path: name} }

func create(name string) wire.Request {
	return wire.Request{Op: wire.Open, Path: name, Flags: unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC, Mode: 0o644}
}

func TestAFileIsDecidedByItsResolvedPath(t *testing.T) {
	f := newFixture(t)
	for name, target := range map[string]string{
		"fine": "src/a", "key": "keys/a", "dir": "keys", "out": f.outside, "dangling": f.outside + "/new", "loop": "loop", "deep": "keys/../src",
	} {
		f.must(os.Symlink(target, f.work+"/"+name))
	}
	f.want(read("fine"), "opened work/src/a")
	f.want(read("deep/./a"), "opened work/src/a")
	for _, name := range []string{"key", "dir/a", "src/../keys/a", "src//../dir/a/", "out/../work/key"} {
		f.want(read(name), "(no-keys)")
	}
	for _, name := range []string{"out/a", "../outside/a", "out/missing/a"} { // refused alike, whether or not it exists
		f.want(read(name), "(default-deny)")
	}
	f.want(create("dangling"), "(default-deny)")
	f.want(read("loop"), unix.ELOOP.Error())
	f.want(wire.Request{Op: wire.Chmod, Path: "out/a"}, "(default-deny)")
	f.want(wire.Request{Op: wire.Stat, Path: "out/a", Flags: wire.Quiet}, unix.ENOENT.Error())
	f.want(wire.Request{Op: wire.Unlink, Path: "out"}, "done") // the link, which is the workspace's
}

func TestASwapAfterTheDecisionRedirectsNothing(t *testing.T) {
	for _, swapped := range []string{"src", "src/a"} {
		for _, req := range []wire.Request{
			read("src/a"), create("src/a"), {Op: wire.Chmod, Path: "src/a", Mode: 0o777}, {Op: wire.Touch, Path: "src/a", Time: 1},
			{Op: wire.Unlink, Path: "src/a"}, {Op: wire.Rename, Path: "src/a", Other: "b"}, {Op: wire.Link, Path: "src/a", Other: "b"},
		} {
			t.Run(swapped, func(t *testing.T) {
				f := newFixture(t)
				before, err := os.Stat(f.outside + "/a")
				f.must(err)
				f.meanwhile = func() {
					f.must(os.Rename(f.work+"/"+swapped, f.work+"/aside"))
					f.must(os.Symlink(f.outside+strings.TrimPrefix(swapped, "src"), f.work+"/"+swapped))
				}
				got := f.do(req) + f.do(read("b"))
				after, err := os.Stat(f.outside + "/a")
				f.must(err)
				if f.meanwhile != nil || strings.Contains(got, "opened outside") ||
					after.Mode() != before.Mode() || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
					t.Errorf("%+v reached the file outside: %s", req, got)
				}
			})
		}
	}
}

func TestANewNameShedsNoRule(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct {
		op             wire.Op
		from, to, want string
	}{
		{wire.Rename, "keys/a", "b", "(no-keys)"},
		{wire.Rename, "keys", "plain", "(no-keys)"},
		{wire.Link, "keys/a", "b", "(no-keys)"},
		{wire.Rename, "src/a", "go.lock", "(no-locks)"},
		{wire.Link, "go.lock", "b", "(no-locks)"},
		{wire.Rename, "tests", "doomed", "(keep-tests)"},
		{wire.Rename, "src/a", "../outside/b", "(default-deny)"},
		{wire.Rename, "src", "conf", "(protected-path)"},
		{wire.Rename, "tests/a", "tests/b", "done"},
		{wire.Link, "src/a", "b", "done"},
		{wire.Rename, "src", "lib", "done"},
	} {
		f.want(wire.Request{Op: test.op, Path: test.from, Other: test.to}, test.want)
	}
	f.want(wire.Request{Op: wire.Symlink, Path: "conf", Other: "lib"}, "(protected-path)")
}

func TestNoFileSlipsIntoADirectoryThatIsMoving(t *testing.T) {
	f := newFixture(t)
	f.must(os.MkdirAll(f.work+"/draft/a", 0o755))
	made := make(chan string, 1)
	f.Policy = after{f.rules, f.work + "/frozen/a", func() {
		go func() { made <- f.do(create("draft/unjudged")) }()
		select {
		case early := <-made:
			made <- early
		case <-time.After(50 * time.Millisecond): // It waits for the move, and nothing says so.
		}
	}}
	f.want(wire.Request{Op: wire.Rename, Path: "draft", Other: "frozen"}, "done")
	if got := <-made; got != unix.ENOENT.Error() {
		t.Errorf("a file was moved without a decision: making it gave %q", got)
	}
}

// after calls then when it is asked about a write to path.
type after struct {
	*policy.Policy
	path string
	then func()
}

func (a after) Decide(req policy.Request) policy.Decision {
	if req.Action == policy.FSWrite && req.File.Path == a.path {
		defer a.then()
	}
	return a.Policy.Decide(req)
}

func TestOnlyRegularFilesAreHandedOut(t *testing.T) {
	f := newFixture(t)
	f.must(unix.Mkfifo(f.work+"/pipe", 0o600))
	f.want(read("pipe"), unix.ENXIO.Error())
	f.want(wire.Request{Op: wire.Open, Path: "src", Flags: unix.O_PATH | unix.O_DIRECTORY}, unix.EISDIR.Error())

	f.want(wire.Request{Op: wire.Chmod, Path: "src/a", Mode: 0o6755}, "done")
	if info, err := os.Stat(f.work + "/src/a"); err != nil || info.Mode() != 0o755 {
		t.Errorf("a file that was to be setuid has mode %v (%v)", info.Mode(), err)
	}
}

func TestTempIsTheSessionsOwn(t *testing.T) {
	f := newFixture(t)
	f.want(wire.Request{Op: wire.Rmdir, Path: "."}, "(protected-path)")
	for name, want := range map[string]string{"/tmp": f.Temp, "/tmp/a/b": f.Temp + "/a/b", f.work + "/a": f.work + "/a", "/proc/self": ""} {
		if got, _ := f.hostPath(name); got != want {
			t.Errorf("%s is %q on the host, want %q", name, got, want)
		}
	}
}
