package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// everyKindOfChange makes two commits, the second from what it leaves behind.
const everyKindOfChange = `git mv old.txt moved.txt; rm place; mkdir place; echo é >place/inner; git add -A; git commit -qm First
	rm gone.txt; chmod +x tool; ln -s tool link; printf '\000\377' >blob; : >empty`

func newSigningWorld(t *testing.T, yaml string) *world {
	t.Helper()
	t.Parallel()
	testenv.Program(t, "ssh-keygen")
	return newWorld(t, setup{yaml: yaml, files: fakehub.Files{"old.txt": "kept\n", "gone.txt": "x", "tool": "plain", "place": "a file"}})
}

// requireSigned checks that the branch holds [everyKindOfChange], in two verified commits.
func (w *world) requireSigned() {
	w.tb.Helper()
	want := map[string]fakehub.Entry{
		"moved.txt": {Mode: "100644", Content: "kept\n"}, "place/inner": {Mode: "100644", Content: "é\n"},
		"tool": {Mode: "100755", Content: "plain"}, "link": {Mode: "120000", Content: "tool"},
		"blob": {Mode: "100644", Content: "\x00\xff"}, "empty": {Mode: "100644"},
	}
	if diff := cmp.Diff(want, w.repo.Tree(issueBranch)); diff != "" {
		w.tb.Error(diff)
	}
	commits := strings.Fields(w.repo.Git("rev-list", "main.."+issueBranch))
	equal(w.tb, "commits", len(commits), 2)
	for _, commit := range commits {
		equal(w.tb, commit+" is verified", w.repo.Verified(commit), true)
	}
}

func TestCommitsAreSignedAsTheApp(t *testing.T) {
	for name, c := range map[string]struct {
		settings []string
		arrange  func(*world)
	}{
		"when the role asks":     {[]string{"sign: true"}, func(*world) {}},
		"for the base's ruleset": {nil, func(w *world) { w.repo.RequireSignatures("main", true) }},
		"when a push is refused, and its reply then lost": {nil, func(w *world) {
			w.repo.RequireSignatures(issueBranch, false)
			w.hub.Inject(fakehub.Fault{Path: "git-receive-pack$", Times: 3, Status: http.StatusBadGateway, LoseReply: true})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newSigningWorld(t, fixer(everyKindOfChange, c.settings...))
			c.arrange(w)
			w.serve()
			w.openLabelled("fix")
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			w.requireSigned()
		})
	}
}

func TestUnverifiedCommitIsNotPublishedAsSigned(t *testing.T) {
	w := newSigningWorld(t, fixer("echo x >x", "sign: true"))
	w.hub.StopSigning()
	w.serve()
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "is not verified (unsigned)", "give Paddock a key under signing")
	equal(t, "branch", w.repo.Head(issueBranch), "")
}

func TestOperatorsKeySignsAndStaysOutOfTheSandbox(t *testing.T) {
	w := newSigningWorld(t, "")
	key := filepath.Join(w.dir, "signing-key")
	w.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	script := `echo "private $(cat ` + key + ` 2>/dev/null | wc -l), public $(wc -l <` + key + `.pub)"; ` + everyKindOfChange
	w.configure(setup{yaml: "signing: {ssh_key_file: signing-key, name: Machine, email: machine@acme.example}\n" +
		fixer(script, "sign: true", "sandbox: {filesystem: {read: ["+w.dir+"]}}")})
	w.serve()

	number := w.openLabelled("fix")
	w.finished(1)
	contains(t, w.lastComment(number), "without a signature that GitHub accepts", "unknown_key")
	contains(t, w.lastComment(2), "private 0, public 1")

	public, err := os.ReadFile(key + ".pub")
	w.must(err)
	w.hub.AddSigningKey("machine@acme.example", string(public))
	w.repo.DeleteBranch(writer, issueBranch)
	w.repo.RequireSignatures(issueBranch, true)
	w.repo.Label(writer, number, "fix")
	w.finished(2)
	lacks(t, w.lastComment(number), "signature")
	w.requireSigned()
}
