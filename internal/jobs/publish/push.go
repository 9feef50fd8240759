package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/lfs"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/jobs/verify"
	"github.com/paddock-app/paddock/internal/record"
)

// The most that a check run shows of work that waits for approval.
const (
	maxPreviewBytes = 40 << 10
	maxPreviewFiles = 100
)

// maxDiffBytes is the most that is kept for a session's page.
const maxDiffBytes = 32 << 20

// pusher takes a session's bundle to its branch. The caller must close it.
type pusher struct {
	scope
	publisher *Publisher
	signer    signer
	// work is nil until the bundle has passed the check.
	work *workspace.Work
}

func (p *Publisher) pusher(c scope) *pusher {
	return &pusher{scope: c, publisher: p, signer: signer{scope: c, key: p.Settings.Signing}}
}

func (p *pusher) close() {
	if p.work != nil {
		_ = p.work.Close() // A later check clears what is left.
	}
}

// check is the step [record.Check].
func (p *pusher) check(ctx context.Context, target *target) (record.Result, error) {
	s := p.lease.Session
	mirror, err := workspace.OpenMirror(ctx, p.publisher.Settings.MirrorDir, s.Repo.ID)
	if err != nil {
		return nil, err
	}
	baseTip, err := p.confirm(ctx, target, mirror)
	if err != nil {
		return nil, err
	}
	secrets, err := p.secrets()
	if err != nil {
		return nil, err
	}
	rules := s.Rules(secrets, p.signer.key.Email)
	rules.BaseTip = baseTip
	if p.work, err = mirror.Check(ctx, p.repo.Remote(), rules, p.read(ctx, record.BundleStream)); err == nil {
		err = p.work.CheckLFS(ctx, p.repo.Remote(), secrets, p.read(ctx, record.LFSStream))
	}
	if err != nil {
		return blockedResult(err)
	}
	if err := p.readCI(ctx, p.work); err != nil {
		return nil, err
	}
	p.survey(ctx)
	if err := p.keepDiff(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the session's page will not have its diff")
	}
	if !s.AwaitsApproval() {
		return record.Checked{}, nil
	}
	return p.preview(ctx)
}

// confirm confirms the target of a push that is due, and fetches the base meanwhile. It returns the base's
// commit, or "" if that has still to be fetched.
func (p *pusher) confirm(ctx context.Context, target *target, mirror *workspace.Mirror) (baseTip string, _ error) {
	s := p.lease.Session
	if !s.PushDue() {
		return "", nil
	}
	base := s.Run.Checkout.Base
	var fetch errgroup.Group
	fetch.Go(func() (err error) {
		baseTip, err = mirror.FetchBranch(ctx, p.repo.Remote(), base)
		return err
	})
	err := target.confirm(ctx)
	fetchErr := fetch.Wait()
	if err != nil || base != s.Run.Checkout.Base || errors.Is(fetchErr, workspace.ErrNoSuchRef) {
		return "", err
	}
	return baseTip, fetchErr
}

// keepDiff stores the diff, since the process that serves the pages may have no mirror from which to make it.
func (p *pusher) keepDiff(ctx context.Context) error {
	s := p.lease.Session
	if s.Outputs.Diff.Head == p.work.Head {
		return nil
	}
	record.Apply(s, record.Diff{})
	stream, err := p.lease.Create(record.DiffStream)
	if err != nil {
		return err
	}
	whole, err := p.work.WriteDiff(ctx, stream, maxDiffBytes)
	if err = errors.Join(err, stream.Close()); err == nil {
		record.Apply(s, record.Diff{Head: p.work.Head, Cut: !whole})
	}
	return err
}

// survey notes what the work does to the tests, for a role that has no commands with which to verify it.
func (p *pusher) survey(ctx context.Context) {
	s := p.lease.Session
	if len(s.Role.Verify) > 0 || s.Run.Verification.Verdict != "" {
		return
	}
	var found record.Survey
	proposal, err := p.work.Proposal(ctx)
	if err == nil {
		found, err = verify.Survey(ctx, s.Role, proposal)
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the report will not name the tests that the work changes")
	}
	record.Apply(s, record.Surveyed{Survey: found})
}

// readCI makes the session wait for approval if a push of the work would meet CI's secrets.
func (p *pusher) readCI(ctx context.Context, work *workspace.Work) error {
	s := p.lease.Session
	if !s.NeedsCIRead() {
		return nil
	}
	exposures, err := cireader.Read(ctx, p.repo, s, work.Candidate())
	if err == nil {
		record.Apply(s, record.CIChecked{Exposures: exposures})
	}
	return err
}

func (p *pusher) preview(ctx context.Context) (_ record.Result, err error) {
	files := p.work.Files
	preview := record.Preview{Head: p.work.Head, Files: files[:min(len(files), maxPreviewFiles)], FileCount: len(files)}
	if preview.Patch, preview.Whole, err = p.work.Diff(ctx, maxPreviewBytes); err != nil {
		return nil, err
	}
	return record.Checked{Preview: preview}, nil
}

// blockedResult turns an error that lists findings in the work into a result. Other errors stay errors.
func blockedResult(err error) (record.Result, error) {
	if held, ok := errors.AsType[*workspace.HeldError](err); ok {
		return record.Checked{Held: held.Findings}, nil
	}
	return nil, err
}

// secrets returns the service's, and the session's own tokens.
func (p *pusher) secrets() (*secret.Set, error) {
	own, err := p.publisher.GitHub.Sealer().Open(p.lease.Session.Run.Token.Sealed)
	if err != nil {
		return nil, record.As(record.Permanent, err)
	}
	secrets := p.publisher.Secrets.Clone()
	secrets.Add(own...)
	return secrets, nil
}

// push is the step [record.Push]. It pushes with signatures if the role or a rule asks for them.
func (p *pusher) push(ctx context.Context) (record.Result, error) {
	// The server's address comes from the operator's file, never from the repository.
	server := lfs.Server{URL: p.repo.Remote().LFSURL(), Token: p.repo.Token, Transport: p.repo.LFSTransport()}
	err := p.work.UploadLFS(ctx, server, p.lease.Session.Run.Checkout.Branch, p.publisher.Secrets, p.read(ctx, record.LFSStream))
	if err != nil {
		return blockedResult(err)
	}
	required, err := p.signer.required(ctx)
	if err != nil {
		return nil, err
	}
	if !required {
		// Classic branch protection cannot be read without an administrator's permission,
		// so a refused push is the only sign of it.
		pushed, err := p.moveBranch(ctx)
		if refused, ok := errors.AsType[*workspace.RefusedError](err); !ok || !strings.Contains(refused.Message, "verified signatures") {
			return pushed, err
		}
	}
	if err := p.signer.sign(ctx, p.work); err != nil {
		return nil, err
	}
	return p.moveBranch(ctx)
}

func (p *pusher) moveBranch(ctx context.Context) (record.Result, error) {
	fresh := !p.lease.Session.Outputs.Push.Intended
	if wanted, err := p.intend(record.Push); err != nil || !wanted {
		return nil, err
	}
	ownTree, err := p.work.Tree(ctx)
	if err != nil {
		return nil, err
	}
	run, work := p.lease.Session.Run, p.work
	replace := cmp.Or(run.Work.Replaceable, run.Checkout.Merged)
	if fresh && replace == "" && run.Checkout.Pull == 0 && run.Checkout.Start == run.Checkout.BaseCommit {
		err = work.PushNew(ctx, p.repo.Remote(), run.Checkout.Branch)
	} else {
		err = work.Push(ctx, p.repo.Remote(), run.Checkout.Branch, replace)
	}
	if refused, ok := errors.AsType[*workspace.RefusedError](err); ok && refused.ForWorkflow() {
		if work, err = p.withBase(ctx, refused); err != nil {
			return blockedResult(err)
		}
		if p.lease.Session.AwaitsApproval() {
			return p.preview(ctx)
		}
		if err := p.signer.signMerge(ctx, work); err != nil {
			return nil, err
		}
		err = work.Push(ctx, p.repo.Remote(), run.Checkout.Branch, replace)
	}
	if err != nil {
		return nil, err
	}
	pushed := summarise(p.work)
	if pushed.Tree, err = work.Tree(ctx); err != nil {
		return nil, err
	}
	pushed.Commit, pushed.BaseMerged = work.Head, pushed.Tree != ownTree
	return pushed, nil
}

// summarise counts the agent's changes.
func summarise(work *workspace.Work) record.Pushed {
	files := work.Files
	pushed := record.Pushed{Commits: len(work.Commits), Files: files[:min(len(files), maxPreviewFiles)], FileCount: len(files)}
	for _, file := range files {
		pushed.Added, pushed.Deleted = pushed.Added+file.Added, pushed.Deleted+file.Deleted
	}
	return pushed
}

// withBase answers a refusal for a workflow that the agent never touched. Without the workflows permission
// a push may bring one only as some branch has it, and the base has changed it since the work began.
func (p *pusher) withBase(ctx context.Context, refused error) (*workspace.Work, error) {
	run := p.lease.Session.Run
	merged, err := p.work.WithBase(ctx, p.repo.Remote(), run.Bot.Name, run.Bot.Email)
	if errors.Is(err, workspace.ErrCannotMerge) {
		return nil, fmt.Errorf("GitHub takes a workflow only as some branch has it now, and %w; run the role again (%w)", err, refused)
	}
	if err != nil {
		return nil, err
	}
	return merged, p.readCI(ctx, merged) // The branch will run the base's new workflows.
}
