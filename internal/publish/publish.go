// Package publish shows a session on GitHub: its branch, pull request, check runs and comments.
//
// Every effect is safe to repeat. Its intent is saved first, and a later try looks for what the
// earlier one may have created before it creates anything.
package publish

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/secret"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

const (
	// resultWrites is how many writes a result usually takes. Progress is shown only while there is
	// room for more than that, so that near GitHub's limit the results come first.
	resultWrites = 6
	progressRoom = 2 * resultWrites
)

// Publisher writes sessions to GitHub. It is safe for concurrent use.
type Publisher struct {
	Config *config.Config
	Hub    *hub.Hub
	Store  *store.Store
	// Secrets are the service's own, which no work may hold.
	Secrets *secret.Set
}

// publication is one try at writing a session.
type publication struct {
	*Publisher
	*store.Hold
	repo *hub.Repo
}

// Announce shows that a session is queued or running.
func (p *Publisher) Announce(ctx context.Context, repo *hub.Repo, hold *store.Hold) error {
	if err := repo.Room(ctx, progressRoom); err != nil {
		return err
	}
	pub := &publication{p, hold, repo}
	err := pub.writeCheck(ctx)
	if hold.State == store.Running {
		err = errors.Join(err, pub.writeStatus(ctx))
	}
	return err
}

// Publish delivers a session's work and writes its result. An error asks for another try.
func (p *Publisher) Publish(ctx context.Context, hold *store.Hold) error {
	// A cancel is accepted until publishing begins, which may be well after the agent has ended.
	if hold.CancelReason != "" && !unfinished(hold.Run.Outcome) {
		hold.Run.Outcome = roles.Cancelled
	}
	pub := &publication{p, hold, p.Hub.Repo(hold.Installation, hold.Repo, permissions(&hold.Session))}
	defer pub.repo.Close(ctx)
	if err := pub.repo.Room(ctx, resultWrites); err != nil {
		return err
	}
	if err := pub.publish(ctx); err != nil {
		return errors.Join(err, hold.Save(context.WithoutCancel(ctx)))
	}
	hold.HandOffs = pub.handOffs()
	zerolog.Ctx(ctx).Info().Str("outcome", string(hold.Outcome)).Msg("session finished")
	return nil
}

func permissions(s *store.Session) tokens.Permissions {
	needed := tokens.Permissions{
		tokens.Contents: tokens.Read, tokens.Issues: tokens.Write, tokens.PullRequests: tokens.Write, tokens.Checks: tokens.Write,
	}
	if deliverable(s) && !AwaitsApproval(s) {
		needed[tokens.Contents] = tokens.Write
		if s.Role.Permissions.Allows(tokens.Workflows, tokens.Write) {
			needed[tokens.Workflows] = tokens.Write
		}
	}
	return needed
}

func (p *publication) publish(ctx context.Context) error {
	if err := p.deliver(ctx); err != nil {
		return err
	}
	p.Outcome = outcome(&p.Session)
	before := len(unwritten(p.Outputs))
	err := p.writeResults(ctx)
	if len(unwritten(p.Outputs)) > before {
		// The outputs that could be written now say which could not.
		err = p.writeResults(ctx)
	}
	return err
}

// writeResults tries every output, whichever of them fail. The label comes off first, so that
// anyone who sees the result can put it on again.
func (p *publication) writeResults(ctx context.Context) error {
	out := &p.Outputs
	return errors.Join(
		p.persevere(ctx, &out.Label, maxWriteSetbacks, p.removeLabels),
		p.persevere(ctx, &out.HeadCheck, maxWriteSetbacks, p.writeHeadCheck),
		p.persevere(ctx, &out.Check, maxWriteSetbacks, p.writeCheck),
		p.persevere(ctx, &out.Result, maxWriteSetbacks, p.writeResult),
		p.persevere(ctx, &out.Status, maxWriteSetbacks, p.writeStatus),
	)
}
