package publish

import (
	"cmp"
	"context"
	"errors"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// deliverable reports whether a session has work that should be pushed. That of an agent that did
// not finish is kept until the operator asks for it.
func deliverable(s *store.Session) bool {
	return s.Run.Work.Bundled && len(s.Run.Work.Held) == 0 && (!unfinished(s.Run.Outcome) || s.Outputs.Insisted)
}

func unfinished(outcome roles.Outcome) bool {
	return outcome == roles.Failed || outcome == roles.TimedOut || outcome == roles.Cancelled
}

// deliver pushes the session's work, and makes sure that it has a pull request.
func (p *publication) deliver(ctx context.Context) error {
	// A session that was cut short may have pushed all of the work itself.
	if run := p.Run; run.Work.Unchanged && run.Place.Unproposed && !unfinished(run.Outcome) && p.Role.Publish != roles.OnApproval {
		return p.persevere(ctx, &p.Outputs.Pull, maxPushSetbacks, p.openPull)
	}
	if !deliverable(&p.Session) {
		return nil
	}
	if err := p.persevere(ctx, &p.Outputs.Push, maxPushSetbacks, p.push); err != nil || p.Outputs.Push.Commit == "" {
		return err
	}
	return errors.Join(
		p.persevere(ctx, &p.Outputs.Signed, maxPushSetbacks, p.checkSignature),
		p.persevere(ctx, &p.Outputs.Pull, maxPushSetbacks, p.openPull),
	)
}

func (p *publication) push(ctx context.Context) error {
	if p.Outputs.Push.Commit != "" {
		return nil
	}
	if err := p.repo.Require(ctx, tokens.Contents); err != nil {
		return err
	}
	mirror, err := workspace.OpenMirror(ctx, p.Config.MirrorDir(), p.Repo.ID)
	if err != nil {
		return err
	}
	err = p.pushFrom(ctx, mirror)
	if held, ok := errors.AsType[*workspace.HeldError](err); ok {
		p.Run.Work.Held = held.Findings
		return nil
	}
	return err
}

func (p *publication) pushFrom(ctx context.Context, mirror *workspace.Mirror) error {
	work, err := mirror.Check(ctx, p.repo.Remote(), p.Rules(p.Secrets), p.Store.Read(ctx, p.ID, store.Bundle))
	if err != nil {
		return err
	}
	defer work.Close()
	if err := work.CheckLFS(ctx, p.repo.Remote(), p.Secrets, p.Store.Read(ctx, p.ID, store.LFS)); err != nil {
		return err
	}
	if AwaitsApproval(&p.Session) {
		return p.preview(ctx, work)
	}
	p.Outputs.Preview = store.Preview{}
	if err := p.uploadLFS(ctx, work); err != nil {
		return err
	}
	if err := p.send(ctx, work); err != nil {
		return err
	}
	p.Outputs.Push.Commit = work.Head
	return nil
}

// openPull finds or creates the pull request. GitHub allows one for a branch, so the branch is its marker.
func (p *publication) openPull(ctx context.Context) error {
	progress := &p.Outputs.Pull
	if progress.ID != 0 {
		return nil
	}
	pulls, err := p.repo.PullsFrom(ctx, p.Run.Place.Branch)
	if err != nil {
		return err
	}
	for _, pull := range pulls {
		// A closed one counts if it is the subject, or if an earlier try opened it.
		ours := pull.GetNumber() == p.Subject.Number || progress.Intended && pull.GetHead().GetSHA() == p.Outputs.Push.Commit
		if pull.GetState() == "open" || ours {
			progress.ID, progress.URL = int64(pull.GetNumber()), pull.GetHTMLURL()
			return nil
		}
	}
	progress.Intended = true
	if err := p.Save(ctx); err != nil {
		return err
	}
	described := p.report()
	pull, _, err := p.repo.API.PullRequests.Create(ctx, p.Repo.Owner, p.Repo.Name, &github.NewPullRequest{
		Head: &p.Run.Place.Branch, Base: &p.Run.Place.Base,
		Title: new(report.PullTitle(described)), Body: new(report.PullBody("pull-"+p.ID, described)),
	})
	progress.ID, progress.URL = int64(pull.GetNumber()), pull.GetHTMLURL()
	return err
}

// outcome is the run's own, unless what became of its work says more.
func outcome(s *store.Session) roles.Outcome {
	ran := cmp.Or(s.Run.Outcome, roles.Cancelled)
	switch pull := int(s.Outputs.Pull.ID); {
	case ran == roles.NeedsHuman:
		return ran
	case pull != 0 && pull == s.Run.Place.Pull:
		return roles.PRUpdated
	case pull != 0:
		return roles.PROpened
	case unfinished(ran):
		return ran
	case len(s.Run.Work.Held) > 0 || previewed(s):
		return roles.NeedsHuman
	case s.Run.Work.Bundled || s.Run.Work.Stranded != "":
		return roles.Failed
	default:
		return ran
	}
}
