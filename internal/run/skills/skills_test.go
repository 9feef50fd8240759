package skills_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/run/skills"
	"github.com/paddock-app/paddock/roles"
)

// source is a repository of skills on a local GitHub, and a library with an empty cache.
type source struct {
	t       *testing.T
	hub     *fakehub.Hub
	repo    *fakehub.Repo
	library skills.Library
}

func newSource(t *testing.T, files fakehub.Files) *source {
	t.Helper()
	t.Parallel()
	s := &source{t: t, hub: hubtest.New(t)}
	s.repo = s.hub.CreateRepo("acme/craft", files)
	s.library = skills.Library{Dir: t.TempDir(), CAFile: s.hub.CAFile()}
	return s
}

func (s *source) at(ref, dir string) roles.Skill {
	return roles.Skill{URL: s.repo.CloneURL(), Ref: ref, Dir: dir}
}

// install returns the files that were installed, with a * after the name of an executable one.
func (s *source) install(entries ...roles.Skill) (map[string]string, []roles.PinnedSkill) {
	s.t.Helper()
	dest := s.t.TempDir()
	pinned, err := s.library.Install(s.t.Context(), entries, dest)
	if err != nil {
		s.t.Fatal(err)
	}
	files := map[string]string{}
	err = fs.WalkDir(os.DirFS(dest), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dest, name))
		if info, _ := entry.Info(); info.Mode()&0o001 != 0 {
			name += "*"
		}
		files[name] = string(content)
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return files, pinned
}

func (s *source) refuse(want string, entries ...roles.Skill) {
	s.t.Helper()
	if _, err := s.library.Install(s.t.Context(), entries, s.t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlySkillsAreCopied(t *testing.T) {
	s := newSource(t, fakehub.Files{
		"skills/review/SKILL.md": "review", "skills/review/bin/check": "#!/bin/sh", "skills/test/SKILL.md": "test",
		"skills/README.md": "no skill", "hooks/hooks.json": "{}", ".mcp.json": "{}", "more/[old]/SKILL.md": "old",
	})
	s.repo.MakePublic()
	files, _ := s.install(s.at("", ""))
	equal(t, files, map[string]string{"review/SKILL.md": "review", "review/bin/check*": "#!/bin/sh", "test/SKILL.md": "test"})
	files, _ = s.install(s.at("", "skills/test"), s.at("", "more"))
	equal(t, files, map[string]string{"test/SKILL.md": "test", "[old]/SKILL.md": "old"})

	s.refuse("has no SKILL.md", s.at("", "hooks"))
	s.refuse("has no SKILL.md", s.at("", "absent"))
	s.refuse(`a skill named "test" too`, s.at("", ""), s.at("", "skills/test"))
	s.refuse("name a branch, a tag", s.at("absent", ""))
}

func TestRefIsPinnedToItsCommit(t *testing.T) {
	s := newSource(t, fakehub.Files{"SKILL.md": "first", "docs/more.md": "more"})
	s.repo.MakePublic()
	first := s.repo.Head("main")
	s.repo.Git("tag", "-a", "-m", "One", "v1", first)
	s.install(s.at("", ""))
	second := s.repo.Commit("alice", "main", "Revise", fakehub.Files{"SKILL.md": "second"})

	for ref, want := range map[string][2]string{
		"": {second, "second"}, "main": {second, "second"}, "v1": {first, "first"}, first: {first, "first"},
	} {
		files, pinned := s.install(s.at(ref, ""))
		equal(t, files, map[string]string{"craft/SKILL.md": want[1], "craft/docs/more.md": "more"})
		equal(t, pinned, []roles.PinnedSkill{{Skill: s.at(ref, ""), Commit: want[0]}})
	}
}

func TestCacheServesThroughAnOutageAndSaysSo(t *testing.T) {
	s := newSource(t, fakehub.Files{"SKILL.md": "first"})
	s.repo.MakePublic()
	commit := s.repo.Head("main")
	s.install(s.at("main", ""))
	s.hub.Inject(fakehub.Fault{Status: 503})

	_, pinned := s.install(s.at(commit, ""))
	equal(t, pinned[0].Stale, false)
	equal(t, s.hub.FaultCount(), 0)
	_, pinned = s.install(s.at("main", ""))
	equal(t, pinned, []roles.PinnedSkill{{Skill: s.at("main", ""), Commit: commit, Stale: true}})
	s.refuse("unavailable", s.at("never-fetched", ""))
}

func TestPrivateSkillIsNotServedFromTheCacheToOthers(t *testing.T) {
	s := newSource(t, fakehub.Files{"SKILL.md": "private"})
	pin := s.at(s.repo.Head("main"), "")
	token := s.repo.Token(fakehub.Permissions{"contents": fakehub.Read})
	s.library.Access = func(context.Context, string) func(context.Context) (string, error) {
		return func(context.Context) (string, error) { return token, nil }
	}
	files, _ := s.install(pin)
	equal(t, files["craft/SKILL.md"], "private")
	s.library.Access = nil
	s.refuse("refused by the remote", pin)
}

// local returns the skill in a repository on this machine, whose files a shell script makes.
func local(t *testing.T, script string) roles.Skill {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "local")
	cmd := exec.Command("sh", "-ec", `git init -q "$0"; cd "$0"; `+script+`; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Add`, dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return roles.Skill{URL: "file://" + dir}
}

func TestLinksAndOversizedSkillsAreRefused(t *testing.T) {
	t.Parallel()
	s := &source{t: t, library: skills.Library{Dir: t.TempDir()}}
	files, _ := s.install(local(t, `printf plain >SKILL.md`))
	equal(t, files, map[string]string{"local/SKILL.md": "plain"})
	s.refuse(`"link" is a symbolic link`, local(t, `touch SKILL.md; ln -s SKILL.md link`))
	s.refuse("more than 32 MiB", local(t, `touch SKILL.md; head -c 34000000 /dev/zero >data`))
}

func TestPruningTakesOnlyWhatIsUnused(t *testing.T) {
	t.Parallel()
	s := &source{t: t, library: skills.Library{Dir: filepath.Join(t.TempDir(), "skills")}}
	prune := func() (left []string) {
		t.Helper()
		if err := s.library.Prune(time.Hour); err != nil {
			t.Fatal(err)
		}
		left, _ = filepath.Glob(filepath.Join(s.library.Dir, "*"))
		return left
	}
	equal(t, len(prune()), 0)

	used, unused := local(t, `touch SKILL.md`), local(t, `touch SKILL.md`)
	_, pinned := s.install(used)
	kept := prune()
	s.install(unused)
	for _, cache := range prune() {
		if err := os.Chtimes(cache, time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	s.library.Access = func(context.Context, string) func(context.Context) (string, error) {
		equal(t, len(prune()), 2) // in the middle of an installation
		return nil
	}
	used.Ref = pinned[0].Commit // which needs no fetch
	s.install(used)
	equal(t, prune(), kept)
}
