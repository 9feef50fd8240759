package e2e

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

func TestSetupAndTheAgentShareAServiceAndAPath(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "redis-server")
	w := newWorld(t, setup{
		yaml: fixer("redis-cli get state >widget.txt", "path: [tools]", "setup: [seed, redis-cli save]",
			"services: {db: {command: [redis-server], ready: redis-cli ping}}"),
		files: fakehub.Files{"tools/seed": "#!/bin/sh\nredis-cli set state seeded", "tools/git": "#!/bin/sh\nexit 1"},
	})
	w.serve()
	w.openLabelled("fix")
	w.finished(1)
	equal(t, "the change", w.repo.Git("diff", "--name-only", fakehub.DefaultBranch, issueBranch), "widget.txt\n")
	equal(t, "the work", w.repo.Git("show", issueBranch+":widget.txt"), "seeded\n")
}

func TestAServiceThatDiesIsInTheReport(t *testing.T) {
	testenv.Program(t, "redis-server")
	w := start(t, fixer("echo mended >widget.txt; redis-cli shutdown nosave; sleep 1", "services: {db: {command: [redis-server], ready: redis-cli ping}}"))
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "the service db ended early", "bye bye")
}

func TestAFurtherTurnHasWhatSetupPutOutsideTheWorkspace(t *testing.T) {
	testenv.Program(t, "redis-server")
	for name, c := range map[string]struct{ read, setup, services string }{
		"a service": {"redis-cli get state", "redis-cli set state seeded", "{db: {command: [redis-server], ready: redis-cli ping}}"},
		"the home":  {"cat ~/state", "echo seeded >~/state", "{}"},
		"the temp":  {"cat $TMPDIR/state", "echo seeded >$TMPDIR/state", "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			// The first turn's work makes the second command fail.
			w := start(t, fixer(painter(pause)+"; "+c.read+" >>seen", hears, "setup: ['"+c.setup+"', 'test ! -e paint']", "services: "+c.services))
			number := w.openLabelled("fix")
			resume := w.paused()
			w.repo.Comment(writer, number, "/fix in blue")
			w.waitIdle()
			resume()
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			w.wantBlue()
			equal(t, "what each turn saw", w.file("seen"), "seeded\nseeded\n")
			contains(t, w.file("prompt"), `"test ! -e paint" failed`)
		})
	}
}

func TestAFurtherTurnKeepsTheWorkspaceIfSetupLeftNothingElsewhere(t *testing.T) {
	for _, mode := range []string{"none", "claude", "container"} {
		t.Run(mode, func(t *testing.T) {
			sandbox := "sandbox: {mode: " + mode + "}"
			if mode == "container" {
				sandbox = "sandbox: {mode: container, image: '" + testenv.Image(t) + "'}"
			}
			w := start(t, fixer(painter(pause)+"; echo turn >>.git/turns; cp .git/turns seen", hears, "setup: [touch built]", sandbox))
			number := w.openLabelled("fix")
			resume := w.paused()
			w.repo.Comment(writer, number, "/fix in blue")
			w.waitIdle()
			resume()
			equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
			equal(t, "the turns in the workspace", w.file("seen"), "turn\nturn\n")
		})
	}
}
