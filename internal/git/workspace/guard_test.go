package workspace_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

const noCommit = "0000000000000000000000000000000000000000"

func (w *world) read(path string) []byte {
	w.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return data
}

// pack returns the thin pack that git would push for some revisions.
func (w *world) pack(c workspace.Clone, revisions string) []byte {
	w.Helper()
	w.sh(c.Dir, `for r in `+revisions+`; do echo $r; done | git pack-objects -q --revs --thin --delta-base-offset --stdout >.git/pack`)
	return w.read(c.Dir + "/.git/pack")
}

// checkPush shows the guard a push of HEAD over old and, if it passes, makes the push.
func (w *world) checkPush(guard *workspace.PushGuard, c workspace.Clone, old string) error {
	w.Helper()
	revisions := "HEAD ^origin/main"
	if old != noCommit {
		revisions += " ^" + old
	}
	err := guard.CheckPush(w.Context(), old, w.sh(c.Dir, "git rev-parse HEAD"), bytes.NewReader(w.pack(c, revisions)))
	if err == nil {
		w.sh(c.Dir, `git push -qf "$BARE" HEAD:refs/heads/`+branch)
	}
	return err
}

func (w *world) wantHeld(err error, want ...string) {
	w.Helper()
	if got := w.findings(err); !slices.Equal(got, want) {
		w.Errorf("got %v, want %v", err, want)
	}
}

func TestSeveralPushesInOneSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	guard := w.mirror.PushGuard(w.remote, branch, rules(c))

	w.sh(c.Dir, "seq 1000 >README; save one")
	w.must(w.checkPush(guard, c, noCommit))
	w.sh(c.Dir, "seq 1001 >README; save two")
	w.must(w.checkPush(guard, c, w.tip()))
	pushed := w.tip()

	w.sh(c.Dir, "echo $SECRET >>README; save three")
	w.wantHeld(w.checkPush(guard, c, pushed), "secret-in-file README")
	// Claiming that the refused commit is on the branch already does not hide it.
	w.sh(c.Dir, "seq 1002 >README; save four")
	w.wantHeld(w.checkPush(guard, c, w.sh(c.Dir, "git rev-parse HEAD^")), "not-fast-forward")

	w.sh(c.Dir, "git reset -q --hard "+pushed+"; git commit -q --amend -m rewritten")
	w.must(w.checkPush(guard, c, pushed))
	pushed = w.tip()
	w.sh(c.Dir, "git commit -q --amend -m 'rewritten again'")
	w.wantHeld(guard.CheckPush(t.Context(), pushed, noCommit, bytes.NewReader(nil)), "not-fast-forward")
	w.wantHeld(guard.CheckPush(t.Context(), pushed, "--all", bytes.NewReader(nil)), "malformed")

	// The final work may replace the session's own pushes.
	work := w.work(c)
	w.must(work.Push(t.Context(), w.remote, branch, guard.Replaceable()))
	if w.tip() != work.Head {
		t.Errorf("the branch is at %s, want %s", w.tip(), work.Head)
	}
}

func TestASessionNeverOverwritesAPersonsCommits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	guard := w.mirror.PushGuard(w.remote, branch, rules(c))
	w.sh(c.Dir, "put a; save one")
	w.must(w.checkPush(guard, c, noCommit))
	w.sh(w.person, "git pull -q origin "+branch+"; put .vscode/theirs; save theirs; git push -q origin HEAD:"+branch)

	w.sh(c.Dir, `put b; save two; git fetch -q "$BARE" `+branch)
	w.wantHeld(w.checkPush(guard, c, w.tip()), "not-fast-forward")
	w.sh(c.Dir, "git rebase -q FETCH_HEAD")
	w.must(w.checkPush(guard, c, w.tip()))

	w.sh(c.Dir, "git commit -q --amend -m 'above theirs'")
	w.wantHeld(w.checkPush(guard, c, w.tip()), "not-fast-forward")

	w.sh(c.Dir, "git reset -q --hard origin/main; put c")
	if err := w.work(c).Push(t.Context(), w.remote, branch, guard.Replaceable()); !errors.Is(err, workspace.ErrBranchMoved) {
		t.Errorf("got %v, want ErrBranchMoved", err)
	}
}

func TestAPushIsJudgedByAllThatItCarries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	guard := w.mirror.PushGuard(w.remote, branch, rules(c))
	push := func(head, revisions string) error {
		return guard.CheckPush(t.Context(), noCommit, head, bytes.NewReader(w.pack(c, revisions)))
	}
	w.must(push(c.Start, ""))

	stray := w.sh(c.Dir, "echo $SECRET | git hash-object -w --stdin")
	w.wantHeld(push(c.Start, stray), "secret-in-file")
	tag := w.sh(c.Dir, "git tag -m note v1; git rev-parse v1")
	w.wantHeld(push(tag, "v1 ^HEAD"), "malformed")

	// A commit that the mirror has from elsewhere needs no pack, and is checked all the same.
	fork := w.sh(w.person, "put .mcp.json; save fork; git push -q origin HEAD:refs/pull/7/head; git rev-parse HEAD")
	w.must(w.mirror.FetchCommit(t.Context(), w.remote, fork))
	w.wantHeld(push(fork, ""), "protected-path .mcp.json")
}
