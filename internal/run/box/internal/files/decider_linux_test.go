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
)

const testRules = `
@id("no-keys") forbid(principal, action == Action::"fs:read", resource) when { context.input.path like "*/keys/*" };
@id("no-locks") forbid(principal, action == Action::"fs:write", resource) when { context.input.path like "*.lock" };
@id("keep-tests") forbid(principal, action == Action::"fs:delete", resource) when { context.input.path like "*/tests/*" };`

// fixture is a workspace, beside a directory that is none of the session's.
type fixture struct {
	View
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
	root, err := os.Open("/")
	f.must(err)
	t.Cleanup(func() { f.must(root.Close()) })
	f.View = View{Root: int(root.Fd()), Decider: &Decider{
		Policy: f, Own: []string{f.work}, Roots: []string{f.work}, Shared: []string{f.work, f.outside}, Fixed: []string{f.work + "/conf/fixed"},
	}}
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

// operation is a request about names in the workspace.
type operation struct{ kind, name, other string }

func read(name string) operation   { return operation{kind: "read", name: name} }
func create(name string) operation { return operation{kind: "create", name: name} }

// do returns a file's content, "done", or why not.
func (f *fixture) do(op operation) string {
	name, other := Name{Path: f.work + "/" + op.name}, Name{Path: f.work + "/" + op.other}
	var err error
	switch op.kind {
	case "read", "create":
		var opened Opened
		if opened, err = f.Open(name, map[string]int{"create": unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC}[op.kind], 0o644); err == nil {
			file := os.NewFile(uintptr(opened.FD), op.name)
			defer file.Close()
			content, _ := io.ReadAll(file)
			return "opened " + string(content)
		}
	case "chmod":
		err = f.Alter(name, true, func(path string) error { return unix.Chmod(path, 0o777) })
	case "touch":
		err = f.Alter(name, true, func(path string) error { return unix.UtimesNano(path, make([]unix.Timespec, 2)) })
	case "unlink":
		err = f.Remove(name, 0)
	case "rmdir":
		err = f.Remove(name, unix.AT_REMOVEDIR)
	case "rename":
		err = f.Rename(name, other, 0)
	case "exchange":
		err = f.Rename(name, other, unix.RENAME_EXCHANGE)
	case "link":
		err = f.Link(name, other, false)
	case "symlink":
		err = f.Symlink(op.other, name)
	}
	if err != nil {
		return err.Error()
	}
	return "done"
}

func (f *fixture) want(op operation, want string) {
	f.t.Helper()
	if got := f.do(op); !strings.Contains(got, want) {
		f.t.Errorf("%+v gave %q, want %q", op, got, want)
	}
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
	for _, name := range []string{"key", "dir/a", "src/../keys/a", "src//../dir/a", "out/../work/key"} {
		f.want(read(name), "(no-keys)")
	}
	for _, name := range []string{"out/a", "../outside/a", "out/missing/a"} { // refused alike, whether or not it exists
		f.want(read(name), "(default-deny)")
	}
	f.want(create("dangling"), "(default-deny)")
	f.want(read("loop"), unix.ELOOP.Error())
	f.want(operation{kind: "chmod", name: "out/a"}, "(default-deny)")
	f.want(operation{kind: "unlink", name: "out"}, "done") // the link, which is the workspace's
}

func TestASwapAfterTheDecisionRedirectsNothing(t *testing.T) {
	for _, swapped := range []string{"src", "src/a"} {
		for _, req := range []operation{
			read("src/a"), create("src/a"), {kind: "chmod", name: "src/a"}, {kind: "touch", name: "src/a"},
			{kind: "unlink", name: "src/a"}, {kind: "rename", name: "src/a", other: "b"}, {kind: "link", name: "src/a", other: "b"},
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
		op             string
		from, to, want string
	}{
		{"rename", "keys/a", "b", "(no-keys)"},
		{"rename", "keys", "plain", "(no-keys)"},
		{"link", "keys/a", "b", "(no-keys)"},
		{"exchange", "src/a", "keys/a", "(no-keys)"},
		{"rename", "src/a", "go.lock", "(no-locks)"},
		{"link", "go.lock", "b", "(no-locks)"},
		{"rename", "tests", "doomed", "(keep-tests)"},
		{"rename", "src/a", "../outside/b", "(default-deny)"},
		{"rename", "src", "conf", "(protected-path)"},
		{"rename", "tests/a", "tests/b", "done"},
		{"link", "src/a", "b", "done"},
		{"rename", "src", "lib", "done"},
	} {
		f.want(operation{kind: test.op, name: test.from, other: test.to}, test.want)
	}
	f.want(operation{kind: "symlink", name: "conf", other: "lib"}, "(protected-path)")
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
	f.want(operation{kind: "rename", name: "draft", other: "frozen"}, "done")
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

func TestTheWorkspaceStaysInPlace(t *testing.T) {
	f := newFixture(t)
	f.want(operation{kind: "rmdir", name: "../work"}, "(protected-path)")
}

func TestOnlyWhatProgramsLookForUnaskedSeemsAbsent(t *testing.T) {
	d := Decider{Own: []string{"/home/u/.data/s1/work"}, Hidden: []string{"/home/u/.data", "/home/u/.ssh", "/etc/secrets", "/sys"}}
	for name, want := range map[string]bool{
		"/etc/profile": true, "/sys/kernel/mm": true, "/.ignore": true, "/home/u/.data/s1/.git/info/exclude": true,
		"/etc/secrets/key": false, "/home/u/.ssh/key": false, "/home/u/notes": false, "/home/u/.data/s2/work/.env": false, "/home/u/.data/s1/work/.env": false,
	} {
		if got := d.isSetting(name); got != want {
			t.Errorf("isSetting(%s) = %v", name, got)
		}
	}
}
