package workspace_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

// The branches that a session can start from. Each has one commit, which adds "old" and changes the
// first line of the README.
const (
	addOld      = `put old; sed -i 1s/.*/branch/ README; save old; `
	personsPull = addOld
	ownPull     = asBot + addOld
)

// What main can gain while the agent works.
const (
	mainMoves     = `put upstream; save upstream`
	mainConflicts = `put upstream; sed -i 1s/.*/main/ README; save upstream`
)

// scenario is a session, and what must become of its work.
type scenario struct {
	name string
	// existing is in main from the first. pull, if set, makes the branch that the session starts from.
	existing, pull, upstream, agent string
	// setup, if set, runs before the agent, and is then settled.
	setup string

	// held and omitted have a part of each finding. The check's count as held.
	held, omitted []string
	// files are the agent's changes that are pushed, and log the subjects that the branch then adds to main.
	files, log string
	// exported are lines that a commit in the bundle must add.
	exported []string
}

func (w *world) start(pull, upstream string) workspace.Clone {
	w.Helper()
	from := "main"
	if pull != "" {
		from = branch
		w.sh(w.person, "git checkout -qb pull; "+pull+"git push -q origin HEAD:refs/heads/"+branch+"; git checkout -q main")
	}
	c := w.cloneFrom(from)
	if upstream != "" {
		w.sh(w.person, upstream+"; git push -q origin main")
		w.sh(c.Dir, "git fetch -q origin main")
	}
	return c
}

// runAgent runs a script with a home and a temporary directory that end with it, as a sandbox's do.
func (w *world) runAgent(c workspace.Clone, script string) {
	w.Helper()
	scratch := testenv.ShortDir(w)
	env := asBot + "B=" + branch + "; export TMPDIR=" + scratch + "/tmp HOME=" + scratch + "/home; mkdir -p $TMPDIR $HOME; "
	w.sh(c.Dir, env+script)
	w.must(workspace.Gather(w.Context(), c, func(_ context.Context, args []string, _, _ io.Writer) (int, error) {
		for i, arg := range args {
			args[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		w.sh(c.Dir, env+strings.Join(args, " "))
		return 0, nil
	}))
	w.must(os.RemoveAll(scratch))
}

// publish does what a person's approval would, and returns the work if it was pushed.
func (w *world) publish(c workspace.Clone, collected *workspace.Collected, bundle []byte) *workspace.Work {
	w.Helper()
	if !collected.Bundled || len(collected.Held) > 0 {
		return nil
	}
	work, err := w.check(rules(c), bundle)
	if refusal, ok := errors.AsType[*workspace.HeldError](err); ok {
		collected.Held = refusal.Findings
		return nil
	}
	w.must(err)
	w.must(work.Push(w.Context(), w.remote, branch, ""))
	return work
}

func wantFindings(t *testing.T, what string, got []workspace.Finding, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(f workspace.Finding, part string) bool { return strings.Contains(f.String(), part) }) {
		t.Errorf("%s: got %v, want %q", what, got, want)
	}
}

func runScenarios(t *testing.T, scenarios []scenario) {
	t.Helper()
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, s.existing)
			c := w.start(s.pull, s.upstream)
			if s.setup != "" {
				tip := c.Tip()
				w.sh(c.Dir, asBot+"B="+branch+"; "+s.setup)
				_, err := w.mirror.Settle(t.Context(), c, tip, runOnHost)
				w.must(err)
			}
			w.runAgent(c, s.agent)
			collected, bundle := w.collect(c)
			if len(s.exported) > 0 {
				added := strings.Split(w.export(bundle), "\n")
				for _, line := range s.exported {
					if !slices.Contains(added, "+"+line) {
						t.Errorf("the export lacks %q", line)
					}
				}
			}
			var files []string
			log := ""
			if work := w.publish(c, &collected, bundle); work != nil {
				for _, file := range work.Files {
					files = append(files, file.Path)
				}
				log = strings.ReplaceAll(w.sh(w.bare, "git log --reverse --topo-order --format=%s main.."+branch), "\n", ", ")
				log = cmp.Or(strings.ReplaceAll(log, leftovers, "rest"), "nothing")
			}
			wantFindings(t, "held", collected.Held, s.held...)
			wantFindings(t, "omitted", collected.Omitted, s.omitted...)
			if got := strings.Join(files, " "); got != s.files || log != s.log {
				t.Errorf("pushed the files %q in %q, want %q in %q", got, log, s.files, s.log)
			}
		})
	}
}
