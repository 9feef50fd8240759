package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/text/report"
)

// keep saves text beside the operator's file, and returns its path.
func (w *world) keep(name, text string) string {
	path := filepath.Join(w.dir, name)
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestReceiptCoversTheCommitAsPushedAndNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	// The store has the key, and the role asks to read all that is around it.
	script := `date +%N >>work.txt; git ls-remote https://refused.invalid/x 2>/dev/null || true; ` +
		`echo "store $(cat ` + w.dataDir() + `/paddock.db* 2>/dev/null | wc -c), beside it $(cat ` + w.keep("note", "open") + `)"`
	w.configure(setup{yaml: fixer(script, "sign: true", "publish: on-approval", "sandbox: {filesystem: {read: ["+w.dir+"]}}")})
	key := w.keep("first.pem", w.mustPaddock("receipt", "key"))
	w.serve()

	number := w.openLabelled("fix")
	first := w.finished(1).ID
	contains(t, w.lastComment(number), "store 0, beside it open")
	contains(t, w.refused("receipt", "show", first), "no receipt: its work waits for approval")
	w.repo.Press(admin, w.checkOf(first, "").ID, report.PublishAction)
	w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) == 1 })
	w.finished(1)

	head, file := w.repo.Head(issueBranch), w.keep("first.json", w.mustPaddock("receipt", "show", first))
	var statement receipt.Statement
	w.must(json.Unmarshal([]byte(w.mustPaddock("receipt", "verify", file, "--key", key, "--commit", head, "--json")), &statement))
	said, log := statement.Predicate, w.mustPaddock("sessions", "logs", "--decisions", first)
	contains(t, log, "refused.invalid")
	equal(t, "the head is the signed commit", w.repo.Verified(head), true)
	equal(t, "tree", statement.Subject[1].Digest.GitTree, strings.TrimSpace(w.repo.Git("rev-parse", head+"^{tree}")))
	equal(t, "who and whence", said.Requester+" "+said.Approver+" "+said.Start, writer+" "+admin+" "+w.repo.Head("main"))
	equal(t, "decision log", said.Decisions.SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(log))))
	equal(t, "has probes and a posture", len(said.Sandbox.Probes) > 0 && len(said.Sandbox.Posture.Rows) > 0, true)
	contains(t, w.refused("receipt", "verify", file, "--key", key, "--commit", ""), "whole id")

	check := w.checkOf(first, head)
	contains(t, check.Summary, "**Changed** 1 file (+1 −0)", "**Requested by:** `writer`", "signed for commit `"+head+"` alone")
	contains(t, check.Text, w.mustPaddock("receipt", "show", first))

	w.repo.Commit(writer, "main", "Give it notes", fakehub.Files{".github/paddock.yml": "roles:\n  fix:\n    tools: [notes_write]\n"})
	next := w.keep("second.pem", w.mustPaddock("receipt", "rotate"))
	w.repo.Label(writer, number, "fix")
	second := w.finished(2).ID
	w.repo.Press(admin, w.checkOf(second, "").ID, report.PublishAction)
	w.waitFor("the second push", func() bool { return w.repo.Head(issueBranch) != head })
	w.finished(2)

	later, all := w.repo.Head(issueBranch), w.keep("all.pem", w.mustPaddock("receipt", "key", "--all"))
	contains(t, w.mustPaddock("receipt", "verify", w.keep("second.json", w.mustPaddock("receipt", "show", second)), "--key", next, "--commit", later), "Good signature", head)
	contains(t, w.mustPaddock("receipt", "verify", file, "--key", all, "--config", "absent.yml"), "Good signature for commit "+head)
	contains(t, w.checkOf(second, later).Summary, "Differs from [this role's previous session](", "`tools` is wider: unset → `notes_write`")
	contains(t, w.checkOf(second, later).Text, "/acme/widgets/blob/HEAD/.github/paddock.yml#L3")
	contains(t, w.refused("receipt", "verify", file, "--key", next), "by another key", "key --all")
	contains(t, w.refused("receipt", "verify", file, "--key", all, "--commit", later), later+" is not covered")
}
