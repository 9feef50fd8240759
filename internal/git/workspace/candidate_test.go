package workspace_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestCandidateShowsItsFilesAndChanges(t *testing.T) {
	w := newWorld(t, "mkdir dir; echo old >dir/moved; ln -s README link; head -c 1100000 /dev/zero >big")
	c := w.clone()
	w.sh(c.Dir, "git mv dir/moved dir/new; save work")
	w.sh(w.person, "echo later >later; save later; git push -q origin main")
	candidate := w.work(c).Candidate()

	trees, err := candidate.Open(w.Context(), w.remote, "absent")
	w.must(err)
	defer trees.Close()
	for path, want := range map[string]error{"big": fs.ErrInvalid, "link": fs.ErrInvalid, "dir": fs.ErrNotExist, "later": fs.ErrNotExist, "dir/new": nil} {
		if _, err := trees.Head.Read(path); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	later, err := trees.Base.Read("later")
	w.must(err)
	names, err := trees.Head.List("dir")
	w.must(err)
	none, err := trees.Other.List(".")
	w.must(err)
	if string(later) != "later\n" || strings.Join(names, " ") != "new" || none != nil {
		t.Errorf("got %q, %q and %q", later, names, none)
	}

	paths, known, err := candidate.Changed(w.Context(), w.remote, branch)
	if got := strings.Join(paths, " "); got != "dir/moved dir/new" || !known || err != nil {
		t.Errorf("changed %q, %v, %v", got, known, err)
	}
	w.sh(w.person, "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml; save ci; git push -q origin main")
	paths, _, err = w.work(c).Candidate().Changed(w.Context(), w.remote, branch)
	if got := strings.Join(paths, " "); got != ".github/workflows/ci.yml dir/moved dir/new later" || err != nil {
		t.Errorf("with a base that may be merged in, changed %q, %v", got, err)
	}
	if _, known, _ := w.mirror.Candidate(c.Start, c.BaseCommit).Changed(w.Context(), w.remote, branch); known {
		t.Error("the changes are known before the work")
	}
}
