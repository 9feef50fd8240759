package workspace_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestAProposalIsTheWholeBranchAgainstWhereItLeftTheBase(t *testing.T) {
	w := newWorld(t, `put code old; put tests/gone; put tests/dir/a; put .gitignore ignored`)
	fork := w.sh(w.person, `git rev-parse HEAD; git checkout -qb earlier; put tests/earlier; save earlier; git push -q origin earlier
		git checkout -q main; put later; save later; git push -q origin main`)
	c := w.cloneFrom("earlier")
	w.sh(c.Dir, `put code new; put ignored; git rm -qr tests/gone tests/dir; put tests/dir; put "tests/é	x"; chmod +x tests/dir`)
	proposal, err := w.work(c).Proposal(t.Context())
	w.must(err)
	if proposal.Base != fork {
		t.Errorf("the base is %s, want %s", proposal.Base, fork)
	}
	part, err := proposal.Part(t.Context(), func(path string) bool { return strings.HasPrefix(path, "tests/") })
	w.must(err)

	const tests = "tests/dir*\ntests/earlier\ntests/é\tx"
	for commit, want := range map[string]string{proposal.Head: "new\n" + tests, part: "old\n" + tests, proposal.Base: "old\ntests/dir/\ntests/gone"} {
		c.Dir = filepath.Join(testenv.ShortDir(t), "fresh")
		loan, err := proposal.Lend(t.Context(), c, commit)
		w.must(err)
		w.must(loan.CheckOut(t.Context(), nil))
		got := w.sh(c.Dir, `git fsck --no-dangling; git status --short --ignored; test ! -e later; cat code; ls -dF tests/*`)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}
