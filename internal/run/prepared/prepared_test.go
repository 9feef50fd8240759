package prepared_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/prepared"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestWhenSetupRunsAgain(t *testing.T) {
	edit := func(path string) workspace.Difference { return workspace.Difference{Path: path, Edit: true} }
	noSetup := func(w *prepared.Workspace) { w.Steps, w.Saved, w.Toolchain = nil, time.Time{}, "" }
	for name, c := range map[string]struct {
		adjust func(*prepared.Workspace)
		change workspace.Difference
		want   string
	}{
		"an edit that it did not read": {change: edit("main.go")},
		"its lock file":                {change: edit("lock"), want: `"lock" has changed`},
		"a new file":                   {change: workspace.Difference{Path: ".npmrc"}, want: ".npmrc"},
		"it ran git":                   {func(w *prepared.Workspace) { w.Inputs.All = true }, edit("main.go"), "main.go"},
		"a day later":                  {func(w *prepared.Workspace) { w.Saved = w.Saved.Add(-25 * time.Hour) }, edit("main.go"), "a day"},
		"another toolchain":            {func(w *prepared.Workspace) { w.Toolchain = "older" }, edit("main.go"), "programs"},
		"only a cache":                 {func(w *prepared.Workspace) { w.CacheOnly = "why" }, edit("main.go"), "why"},
		"a new file without set-up":    {noSetup, workspace.Difference{Path: "new"}, ""},
		"attributes without set-up":    {noSetup, workspace.Difference{Path: ".gitattributes", Edit: true, Special: true}, ".gitattributes"},
	} {
		w := prepared.Workspace{Saved: time.Now(), Toolchain: "now", Steps: []workspace.Step{{}}, Inputs: prepared.Inputs{Paths: []string{"lock"}}}
		if c.adjust != nil {
			c.adjust(&w)
		}
		if got := w.Stale("now", []workspace.Difference{c.change}); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWatchFindsWhatWasUsed(t *testing.T) {
	const canary = "cat " + prepared.Canary + "; "
	for script, want := range map[string][]string{
		canary + "cat read; echo x >written; rm removed; ls -l": {"read", "removed", "written"},
		canary + "cat .git/HEAD":                                nil,
		"cat read":                                              nil, // as on a file system that keeps no such times
	} {
		dir := t.TempDir()
		sh(t, dir, "mkdir .git; for f in read written removed other .git/HEAD "+prepared.Canary+"; do echo old >$f; done")
		watch, err := prepared.NewWatch(dir)
		must(t, err)
		time.Sleep(20 * time.Millisecond) // A file's times move in ticks, and a sandbox takes longer than one to open.
		sh(t, dir, script)
		if got, _ := watch.Inputs(nil); got.All != (want == nil) || !slices.Equal(got.Paths, want) {
			t.Errorf("%s: got %+v, want %q", script, got, want)
		}
	}
}

func TestCopyKeepsWhatToolsRelyOnAndFollowsNoLink(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	t.Cleanup(func() { must(t, errors.Join(purge.Tree(from), purge.Tree(to))) })
	sh(t, from, `mkdir locked; echo x >locked/tool; chmod 4755 locked/tool; ln locked/tool twin; touch -t 200101010000 twin
		chmod 555 locked; ln -s /etc out; mkfifo pipe; touch omitted`)
	must(t, prepared.Copy(t.Context(), from, to, ".", func(path string) bool { return path == "omitted" }))
	got := sh(t, to, `test twin -ef locked/tool; test -x twin; test ! -u twin; test -L out; test twin -ot locked; ls; ls -ld locked | cut -c1-10`)
	if want := "locked\nout\ntwin\ndr-xr-xr-x\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := prepared.Copy(t.Context(), from, t.TempDir(), "out", nil); err == nil {
		t.Error("a link out of the tree was followed")
	}
}

func TestSurveyFindsASessionsTracesAndStopsAtTheLimit(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, "mkdir -p "+workspace.CacheDir+"; cd "+workspace.CacheDir+"; echo its-branch >log; echo x >plain")
	traces := prepared.Traces{Secrets: secret.NewSet("its-placeholder"), Names: []string{"its-branch"}}
	survey := func(files int64) (prepared.Survey, error) {
		return traces.Survey(t.Context(), dir, ".", prepared.Size{Bytes: 100, Files: files}, workspace.IsSessionFile)
	}
	if got, err := survey(10); err != nil || got.Marked != "" || got.Cache != (prepared.Size{Bytes: 13, Files: 2}) {
		t.Errorf("a name in the cache: got %+v, %v", got, err)
	}
	sh(t, dir, "printf its-placeholder | base64 >.npmrc")
	if got, err := survey(10); err != nil || got.Marked != ".npmrc" || !got.Secret[".npmrc"] {
		t.Errorf("an encoded placeholder: got %+v, %v", got, err)
	}
	if _, err := survey(2); !errors.Is(err, prepared.ErrTooLarge) {
		t.Errorf("got %v, want the limit", err)
	}
}

func TestATreeStaysWhileARecordOrASessionHasIt(t *testing.T) {
	dir := t.TempDir()
	link, draft := filepath.Join(dir, "link"), filepath.Join(dir, "draft")
	store := prepared.Store{
		Records: filepath.Join(dir, "records"), Trees: filepath.Join(dir, "trees"), Limits: prepared.Limits{TotalBytes: 10, Age: time.Hour},
		Links: func() ([]string, error) { return []string{link, draft}, nil },
	}
	save := func(id int64, name string, age time.Duration) {
		must(t, store.Save(prepared.Key{RepositoryID: id}, draft, func(tree string) (prepared.Workspace, error) {
			w := prepared.Workspace{Created: time.Now().Add(-age), Saved: time.Now(), Size: prepared.Size{Bytes: 5}}
			return w, errors.Join(store.Prune(), os.WriteFile(filepath.Join(tree, "name"), []byte(name+"\n"), 0o600))
		}))
	}
	wantTrees := func(want string) {
		t.Helper()
		must(t, store.Prune())
		if got := sh(t, dir, "cat trees/*/name | sort | xargs"); got != want+"\n" {
			t.Errorf("got the trees %q, want %q", got, want)
		}
	}
	save(1, "held", 0)
	if w, err := store.Hold(prepared.Key{RepositoryID: 1}, link); w == nil || err != nil {
		t.Fatal(w, err)
	}
	save(1, "evicted", 0)
	save(2, "older", 0)
	save(3, "expired", 2*time.Hour)
	save(4, "newest", 0)
	wantTrees("held newest older")
	must(t, errors.Join(os.Remove(link), store.Remove(2)))
	wantTrees("newest")
}
