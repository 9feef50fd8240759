package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/lfs"
)

// Rules is what work is checked against.
type Rules struct {
	// Start is the commit that the session began from. The work must descend from it, unless
	// all that it adds to the base is Paddock's.
	Start string
	// Base is the branch that the work is meant for. What comes from it is not the agent's change.
	Base string
	// BaseTip is its commit, if the caller has just fetched that.
	BaseTip string
	// Own are the e-mail addresses under which Paddock commits. Only such commits may be replaced.
	Own []string
	// Exempt are the protected paths that may change, from the top of the repository: files or
	// directories. Nothing exempts a secret.
	Exempt []string
	// Workflows lets the work change .github/workflows. Exempt has no say there.
	Workflows bool
	// Secrets are the real values that must not be published.
	Secrets *secret.Set
}

// Work is a bundle that passed the check. Close it when it has been pushed.
type Work struct {
	// Head is the last commit.
	Head string
	// Commits are the ones that the session made, oldest first.
	Commits []Commit
	// Files are the agent's changes, without what a merge of the base or a rebase onto it brought.
	// There are none if only the history changed.
	Files []FileChange

	mirror     *Mirror
	quarantine *quarantine
	rules      Rules
	candidate  Candidate
	// before is the commit or tree from which the agent's own changes are measured.
	before string
	// large are the new pointers whose objects the remote may lack, and archived those that the session kept.
	large    largeFiles
	archived map[lfs.Object]bool
}

// Commit is a commit's id and the first line of its message.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// FileChange is one changed file. Lines are not counted in a binary one.
type FileChange struct {
	Path string `json:"path"`
	// From is the earlier path of a file that was renamed.
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
}

// Check verifies a bundle and inspects every new commit of its HEAD. Work that must not be pushed gives a
// [HeldError]; any other error says nothing about the work. The mirror may be empty: what the check
// needs is fetched from the remote.
func (m *Mirror) Check(ctx context.Context, remote Remote, rules Rules, bundle io.Reader) (work *Work, err error) {
	s, err := m.fetchKnown(ctx, remote, rules)
	if err != nil {
		return nil, err
	}
	q, err := m.newQuarantine()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = q.remove() // a later check clears what is left
			if err = rules.redact(err); looksDamaged.MatchString(err.Error()) || isMalformed(err) {
				err = m.repairer().ifDamaged(ctx, err)
			}
		}
	}()
	if s.head, err = q.receiveBundle(ctx, m, s, bundle); err != nil {
		return nil, err
	}
	commits, large, err := q.inspect(ctx, rules, s)
	if err != nil {
		return nil, err
	}
	work = &Work{Head: s.head, mirror: m, quarantine: q, large: large, rules: rules, candidate: q.candidate(m, s)}
	for _, c := range commits {
		work.Commits = append(work.Commits, Commit{ID: c.id, Subject: c.subject})
	}
	if work.before, err = q.before(ctx, s); err != nil {
		return nil, err
	}
	if work.Files, err = q.changedFiles(ctx, work.before, s.head); err != nil {
		return nil, err
	}
	return work, nil
}

// Tree returns the id of the head's tree.
func (w *Work) Tree(ctx context.Context) (string, error) {
	return w.quarantine.treeOf(ctx, w.Head)
}

// Close discards the work's objects.
func (w *Work) Close() error { return w.quarantine.remove() }

// fetchKnown brings in the commits that work may build on.
func (m *Mirror) fetchKnown(ctx context.Context, remote Remote, rules Rules) (span, error) {
	if rules.Secrets == nil {
		return span{}, errors.New("work cannot be checked without the secrets to look for")
	}
	base := rules.BaseTip
	if base == "" {
		var err error
		if base, err = m.FetchBranch(ctx, remote, rules.Base); err != nil && !errors.Is(err, ErrNoSuchRef) { // without a base, nothing is excused
			return span{}, err
		}
	}
	return span{start: rules.Start, base: base}, m.FetchCommit(ctx, remote, rules.Start)
}

// redact takes secrets out of findings, which quote paths and git's error output.
func (r Rules) redact(err error) error {
	if refusal, ok := errors.AsType[*HeldError](err); ok {
		redactFindings(refusal.Findings, r.Secrets)
	}
	return err
}

func (q *quarantine) changedFiles(ctx context.Context, from, to string) ([]FileChange, error) {
	listing, err := q.list(ctx, "diff-tree", "-r", "-z", "--numstat", "--find-renames", from, to)
	if err != nil {
		return nil, err
	}
	var files []FileChange
	for listing != "" {
		var record string
		record, listing, _ = strings.Cut(listing, "\x00")
		fields := strings.SplitN(record, "\t", 3)
		if len(fields) != 3 {
			return nil, fmt.Errorf("git summarised a change as %q", record)
		}
		file := FileChange{Path: fields[2], Binary: fields[0] == "-"}
		file.Added, _ = strconv.Atoi(fields[0])
		file.Deleted, _ = strconv.Atoi(fields[1])
		if file.Path == "" { // a rename: both paths follow
			file.From, listing, _ = strings.Cut(listing, "\x00")
			file.Path, listing, _ = strings.Cut(listing, "\x00")
		}
		files = append(files, file)
	}
	return files, nil
}
