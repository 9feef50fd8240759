package workspace

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/tail"
)

var (
	//go:embed snapshot.sh
	snapshotScript string
	//go:embed inventory.sh
	inventoryScript string
	//go:embed gather.sh
	gatherScript string
)

// RunFunc runs a command in a sandbox and returns its exit status. That must be able to write to the
// clone and to $TMPDIR, and to read [Mirror.ObjectsOf].
type RunFunc func(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int, err error)

// check takes an exit status other than zero as an error.
func (run RunFunc) check(ctx context.Context, args []string, stdout io.Writer) error {
	var diagnostics tail.Buffer
	code, err := run(ctx, args, stdout, &diagnostics)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit status %d: %s", code, diagnostics.String())
	}
	return err
}

// Gather keeps for [Mirror.Collect] what an agent changed in worktrees and copies of c in its home and temporary
// directories. run must use the agent's own sandbox, once the agent has ended.
func Gather(ctx context.Context, c Clone, run RunFunc) error {
	return run.check(ctx, []string{"sh", "-c", gatherScript, "gather", c.inside(), c.Start, c.Base}, io.Discard)
}

// Leftovers is the commit that takes whatever the agent left uncommitted.
type Leftovers struct {
	Message     string
	Name, Email string
	// FitDisk leaves out the larger files if the volume has too little room to copy them all.
	FitDisk bool
}

// Collected is what became of the work in a clone. The zero value says that the agent changed nothing.
type Collected struct {
	// Bundled says that a complete bundle was written.
	Bundled bool
	// Held says why the work must never be pushed. The bundle, if there is one, is for export.
	Held []Finding
	// Omitted is what the agent left that the bundle's HEAD lacks. HEAD is sound without it.
	Omitted []Finding
}

// Redact takes secrets out of the findings, which quote names that the agent chose.
func (c Collected) Redact(secrets *secret.Set) {
	redactFindings(c.Held, secrets)
	redactFindings(c.Omitted, secrets)
}

// Collect decides what the work in c is, by the rule in docs/role-authors/workspaces.md, and writes it to w as a
// git bundle. run must use a fresh sandbox that has no network. It is called once, or a few times if
// the clone is damaged or too large.
//
// The bundle's HEAD is the work, and its refs under refs/paddock are the agent's other changes. Reading
// it needs c.Start and the base branch. An error is the machine's, never the clone's: try again.
func (m *Mirror) Collect(ctx context.Context, c Clone, leftovers Leftovers, run RunFunc, w io.Writer) (Collected, error) {
	if err := c.validate(); err != nil {
		return Collected{}, err
	}
	if info, err := os.Lstat(c.Dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return Collected{Held: []Finding{{Kind: Malformed, Detail: "the workspace was removed"}}}, nil
	}
	a := attempt{mirror: m, clone: c, leftovers: leftovers, run: run, room: firstRoom}
	for {
		collected, err := a.collect(ctx, w)
		if err == nil {
			return collected, nil
		}
		refusal, isRefusal := errors.AsType[*HeldError](err)
		// Damage to the history that the clone was lent would cause either.
		if (!isRefusal || isMalformed(err)) && ctx.Err() == nil && m.lender().restoreObjects(ctx, c) {
			return Collected{}, m.repairer().ifDamaged(ctx, fmt.Errorf("collect the work: %w", err))
		}
		if !isRefusal {
			return Collected{}, fmt.Errorf("collect the work: %w", err)
		}
		if !a.reduceScope(refusal.Findings[0].Kind) {
			return Collected{Held: tidy(refusal.Findings)}, nil
		}
	}
}

// How many bytes of files an attempt takes. The first may take more than a bundle has room for, since
// only packing them shows how well they compress.
const (
	firstRoom           = 1 << 30
	secondRoom          = MaxBundleBytes * 9 / 10
	maxUncommittedBytes = 256 << 20
)

// attempt is one try at collecting a clone's work.
type attempt struct {
	mirror    *Mirror
	clone     Clone
	leftovers Leftovers
	run       RunFunc

	// room bounds the files in the pack.
	room int64
	// crowds are the untracked files to pass over, and crowded those that the last try found besides.
	crowds, crowded []crowd
	// filesOnly says to read nothing in .git.
	filesOnly bool
}

// reduceScope prepares the next try after one that met a limit or damage, and reports whether there is one.
func (a *attempt) reduceScope(trouble Kind) bool {
	switch {
	case len(a.crowded) > 0:
		a.crowds, a.crowded = append(a.crowds, a.crowded...), nil
		return len(a.crowds) <= maxFindings
	case trouble == Oversized && a.room > secondRoom/16:
		a.room = min(secondRoom, a.room/4)
	case !a.filesOnly:
		a.filesOnly = true
	default:
		return false
	}
	return true
}

// collect gives a [HeldError], and writes nothing, if the clone is too large or damaged for this try.
func (a *attempt) collect(ctx context.Context, w io.Writer) (Collected, error) {
	q, err := a.mirror.newQuarantineOver(a.mirror.ObjectsOf(a.clone))
	if err != nil {
		return Collected{}, err
	}
	defer func() { _ = q.remove() }() // a later check clears what is left
	in, err := a.takeInventory(ctx, q)
	if err != nil {
		return Collected{}, err
	}
	for _, c := range a.crowds {
		in.leftOut = append(in.leftOut, c.finding())
	}
	objects, err := q.readObjects(ctx)
	if err != nil {
		return Collected{}, err
	}
	defer objects.close()
	co := &collection{inventory: in, clone: a.clone, email: a.leftovers.Email, quarantine: q, objects: objects}
	collected, refs, err := co.decide(ctx)
	if err == nil && len(refs) > 0 {
		collected.Bundled, err = true, q.writeBundle(ctx, refs, a.clone.Start, co.known(), w)
	}
	if exitedWith(err, 128) && !machineTrouble.MatchString(err.Error()) {
		err = held(Malformed, "git cannot read the work: %v", err)
	}
	return collected, err
}

// machineTrouble matches the failures that are no fault of a clone.
var machineTrouble = regexp.MustCompile(`(?i)no space left|quota exceeded|read-only file system|input/output error|` +
	`out of memory|cannot allocate|too many open files|resource temporarily unavailable|died of signal`)

// takeInventory runs the script, and puts the objects that it sends in q.
func (a *attempt) takeInventory(ctx context.Context, q *quarantine) (*inventory, error) {
	file, err := os.Create(filepath.Join(string(q.repository), "inventory"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	running, stop := context.WithCancel(ctx)
	defer stop()
	const limit = MaxBundleBytes + maxFactBytes
	output := &cappedWriter{to: file, room: limit}
	var diagnostics tail.Buffer
	code, err := a.run(running, a.command(), stopOnError{output, stop}, &diagnostics)
	overflowed := errors.Is(output.err, errTooLarge)
	switch {
	case overflowed:
	case output.err != nil || err != nil:
		return nil, cmp.Or(output.err, err)
	case machineTrouble.MatchString(diagnostics.String()), code != 0 && code != 128:
		return nil, fmt.Errorf("exit status %d: %s", code, diagnostics.String())
	case code != 0:
		return nil, held(Malformed, "git cannot read the workspace: %s", diagnostics.String())
	}

	whole := io.NewSectionReader(file, 0, limit)
	facts := bufio.NewReader(whole)
	in, err := readInventory(facts)
	switch {
	case err == nil && len(in.newFiles) > 0:
		a.crowded = crowds(in.newFiles, in.newRoots)
		return nil, held(Oversized, "the workspace has too many files that are neither committed nor ignored")
	case overflowed:
		return nil, held(Oversized, "%v", errTooLarge)
	case err != nil:
		return nil, held(Malformed, "%v", err)
	}
	_, err = q.store(ctx, remainder(whole, facts))
	return in, err
}

func (a *attempt) command() []string {
	pathspecs := make([]string, len(a.crowds))
	for i, c := range a.crowds {
		pathspecs[i] = c.pathspec()
	}
	c, l := a.clone, a.leftovers
	return a.mirror.viewCommand(c, snapshotScript+inventoryScript, c.Start, c.BaseCommit, c.Branch, c.Base, l.Message, l.Name, l.Email,
		strconv.Itoa(maxObjectBytes), strconv.FormatInt(l.uncommittedBytes(c.Dir), 10), strconv.Itoa(maxUntrackedFiles),
		strconv.FormatInt(a.room, 10), strings.Join(pathspecs, "\n"), strconv.FormatBool(a.filesOnly))
}

// decide returns the findings, and the refs to bundle with HEAD first.
func (co *collection) decide(ctx context.Context) (Collected, []ref, error) {
	sets, err := co.changeSets(ctx)
	if err != nil {
		return Collected{}, nil, err
	}
	work, others := choose(sets)
	trimmer := &trimmer{collection: co, trimmed: map[string]string{}}
	holds := co.worktrees[0].unfinished()
	var omitted []Finding
	if co.damaged {
		omitted = append(omitted, Finding{Kind: Malformed, Path: ".git", Detail: "is missing, damaged or too large, so commits may be lost; the files are kept as they stand"})
	}

	head := ""
	if work != nil {
		if head, err = co.publishable(ctx, trimmer, work.commit); err != nil {
			return Collected{}, nil, err
		}
		holds = append(holds, work.unfinished...)
	}
	if head != "" && len(holds) == 0 {
		if holds, err = co.unsound(ctx, head); err != nil {
			return Collected{}, nil, err
		}
	}
	var refs []ref
	for _, other := range others {
		commit, err := trimmer.trim(ctx, other.commit)
		if err != nil {
			return Collected{}, nil, err
		}
		if commit != head {
			refs = append(refs, ref{name: other.ref, commit: commit})
			omitted = append(omitted, other.finding())
		}
	}
	omitted = slices.Concat(omitted, trimmer.findings, co.leftOut)

	collected := Collected{Held: tidy(holds), Omitted: tidy(omitted)}
	if head == "" {
		collected = Collected{Held: tidy(slices.Concat(holds, omitted, co.vanished()))}
		if len(refs) == 0 {
			return collected, nil, nil
		}
		head = refs[0].commit
	}
	return collected, append([]ref{{"HEAD", head}, {"refs/heads/" + co.clone.Branch, head}}, refs...), nil
}

// vanished names the worktrees that may have had the work, if it is nowhere else.
func (co *collection) vanished() (findings []Finding) {
	for _, tree := range co.worktrees {
		if tree.vanished {
			findings = append(findings, Finding{Kind: OtherWork, Path: tree.path, Detail: "was a worktree outside the clone, so whatever was not committed there is lost"})
		}
	}
	return findings
}

// publishable returns the work without the files that cannot be published, or "" if no change is left.
func (co *collection) publishable(ctx context.Context, trimmer *trimmer, commit string) (string, error) {
	head, err := trimmer.trim(ctx, commit)
	if err != nil {
		return "", err
	}
	if changes, err := co.changesBranch(ctx, head); err != nil {
		return "", err
	} else if !changes {
		return "", nil
	}
	return head, nil
}

func (c changeSet) finding() Finding {
	return Finding{Kind: OtherWork, Detail: fmt.Sprintf("%s has changes that are not on the session's branch; the exported bundle has them as %s", c.name, shorten(c.ref))}
}
