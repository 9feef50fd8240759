// Package publish shows a session on GitHub: its branch, pull request, check runs and comments.
//
// Every effect is safe to repeat. Its intent is saved first, and a later try looks for what the
// earlier one may have created before it creates anything.
package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/enrolment"
	"github.com/paddock-app/paddock/internal/jobs/post"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
)

const (
	// resultWrites is how many writes a result usually takes. Progress is shown only while there is
	// room for more than that, so that near GitHub's limit the results come first.
	resultWrites   = 6
	progressWrites = 2 * resultWrites
)

// Settings are the operator's settings that a [Publisher] needs.
type Settings struct {
	GitHubURL string
	// LinkHosts are those to which an agent's words may link.
	LinkHosts []string
	// SessionURL returns the address of a session's page, or "" if there are no pages.
	SessionURL func(id string) string
	MirrorDir  string
	Signing    config.Signing
}

// Publisher writes sessions to GitHub. It is safe for concurrent use.
type Publisher struct {
	Settings  Settings
	GitHub    *github.Client
	Store     *store.Store
	Enrolment *enrolment.Checker
	// Secrets are the service's own, which no work may contain.
	Secrets *secret.Set
	Machine record.Machine
}

// Announce shows that a session is in a state, which is Queued or Running. It leaves the status comment, if
// that is due, to rest, which does not touch the session.
func (p *Publisher) Announce(ctx context.Context, repo *github.Repo, lease *store.Lease, state record.State) (rest func(context.Context) error, _ error) {
	if lease.Session.Quiet() {
		return nil, nil
	}
	if err := repo.CheckWriteLimit(ctx, progressWrites); err != nil {
		return nil, err
	}
	r := p.reporter(scope{lease, repo, p.Store}, state)
	// A check run that has not completed holds up deployments of its commit, so only a pull request gets one.
	if checkout := lease.Session.Run.Checkout; !checkout.OnHead && checkout.Pull == 0 {
		return r.intendProgress()
	}
	checkErr := r.writeCheck(ctx)
	if state != record.Running || lease.Session.Subject.Pull { // On a pull request the check says as much.
		return nil, checkErr
	}
	rest, err := r.intendProgress()
	return rest, errors.Join(checkErr, err)
}

// Publish takes a session from Publishing to Finished, or back to Running. An error asks for another try.
func (p *Publisher) Publish(ctx context.Context, lease *store.Lease) error {
	s := lease.Session
	record.Apply(s, record.Leased{MayBeStale: lease.Inherited()})
	repo := p.GitHub.Repo(s.Installation, s.Repo, permissions(s))
	defer repo.Close(ctx)
	if err := repo.CheckWriteLimit(ctx, resultWrites); err != nil {
		return err
	}
	live := scope{lease, repo, p.Store}
	if err := p.followRename(ctx, live); err != nil {
		return err
	}
	// What must be known before a push is asked for together, if that is what comes next.
	beforePush := live
	if record.Next(s) == record.Check && s.PushDue() {
		snapshot, release := repo.Snapshot(ctx, likelyReads(s)...)
		defer release()
		beforePush.repo = snapshot
	}
	r := p.reporter(live, record.Finished)
	run := steps{scope: live, reporter: r, replier: &replier{reporter: r}, pusher: p.pusher(beforePush), target: &target{scope: beforePush}}
	defer run.pusher.close()
	loop := record.Loop{
		Session: s, Do: run.do, Save: lease.Save, Listen: lease.Listen, Secrets: p.Secrets,
		Diagnose: func(ctx context.Context, step record.Step, err error) error {
			if step == record.Check || step == record.Push {
				if fault := p.Machine.Fault(ctx, err); fault != nil {
					return fault
				}
			}
			return record.DuringOutage(ctx, err, repo.Reachable)
		},
	}
	if err := loop.Run(ctx); err != nil || s.State != record.Finished {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("outcome", string(s.Outcome)).Msg("session finished")
	return nil
}

// followRename gives the session its repository's present name, if the event has not. The old one may
// lead to another repository by now.
func (p *Publisher) followRename(ctx context.Context, c scope) error {
	s := c.lease.Session
	now, err := c.repo.Present(ctx)
	switch {
	case github.RateLimited(err):
		return err
	case err != nil || now.FullName() == s.Repo.FullName():
		return nil //nolint:nilerr // The steps meet the same failure, and count their tries.
	}
	c.repo.Rename(now)
	record.Relocate(s, s.Installation, now)
	if served, err := p.Enrolment.Serves(ctx, s.Installation, now); err != nil || served {
		return err
	}
	return c.cancel(ctx, "Paddock does not serve the repository under its new name")
}

// permissions lets the token push only if that is needed.
func permissions(s *record.Session) tokens.Permissions {
	needed := github.ServicePermissions()
	// GitHub asks for it of whoever makes a draft, undoes that, or resolves a thread.
	if s.MayPush() && len(s.Role.Verify) > 0 || s.Outputs.Push.Commit != "" && len(s.Run.Tools.Replies) > 0 {
		needed[tokens.Contents] = tokens.Write
	}
	if s.PushDue() {
		needed[tokens.Contents] = tokens.Write
		if s.Role.Permissions.Allows(tokens.Workflows, tokens.Write) {
			needed[tokens.Workflows] = tokens.Write
		}
	}
	return needed
}

// steps routes each step of publishing to its handler.
type steps struct {
	scope
	reporter reporter
	replier  *replier
	pusher   *pusher
	target   *target
}

func (p steps) do(ctx context.Context, step record.Step) (record.Result, error) {
	switch step {
	case record.Recall:
		return recall(ctx, p.repo, p.lease.Session)
	case record.Return:
		return record.Returned{}, nil
	case record.SendPost:
		return p.sendPost(ctx)
	case record.Check:
		return p.pusher.check(ctx, p.target)
	case record.Push:
		return p.pusher.push(ctx)
	case record.SignReceipt:
		return signReceipt(ctx, p.scope, p.reporter.gitHubURL)
	case record.OpenPull:
		return p.reporter.openPull(ctx, p.target)
	case record.SetDraft:
		return drafter{p.scope}.setDraft(ctx)
	case record.CheckSignature:
		return nil, p.pusher.signer.checkSignature(ctx)
	case record.Conclude:
		return p.reporter.conclude(ctx)
	case record.SendReply:
		return p.replier.send(ctx)
	case record.RemoveLabels:
		return p.reporter.removeLabels(ctx)
	case record.DescribePull:
		return p.reporter.describePull(ctx)
	case record.WriteHeadCheck:
		return nil, p.reporter.writeHeadCheck(ctx)
	case record.WriteCheck:
		return nil, p.reporter.writeCheck(ctx)
	case record.WriteResult:
		return nil, p.reporter.writeResult(ctx)
	case record.WriteStatus:
		if p.lease.Session.Carrier != record.NoCarrier {
			return nil, carrier{p.reporter}.settle(ctx)
		}
		return nil, p.reporter.writeStatus(ctx)
	case record.Finish:
		p.lease.HandOffs, p.lease.Events = handOffs(p.lease.Session), mergeCheck(p.lease.Session)
		return record.Ended{}, nil
	default:
		return nil, fmt.Errorf("a publisher has no step %q", step)
	}
}

func (p steps) sendPost(ctx context.Context) (record.Result, error) {
	next := p.lease.Session.NextPost()
	next.Write.Intended = true
	// Saving also proves that the session is still this worker's.
	if err := p.save(record.Wrote{Step: record.SendPost, Write: next.Write}); err != nil {
		return nil, err
	}
	write, err := post.Sender{Repo: p.repo, Session: p.lease.Session, LinkHosts: p.reporter.linkHosts}.Send(ctx, next)
	if err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.SendPost, Write: write}, nil
}
