package session

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/runner"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// revokeTime is how long the end of a session waits for GitHub to revoke its token.
const revokeTime = 15 * time.Second

// work prepares the workspace and runs the agent there. A cancel ends ctx, but not held, which the
// session's records need.
func (s *session) work(ctx, held context.Context) error {
	if err := s.locate(ctx); err != nil {
		return err
	}
	role, err := s.grantedRole()
	if err != nil {
		return err
	}
	if s.left.spent != nil { // only now, when there is a commit on which to show that
		return s.left.spent
	}
	if err := s.readBuild(ctx); err != nil {
		return err
	}
	s.Run.Token.Permissions = role.Permissions
	s.Run.Started, s.Run.Work = time.Now(), store.Work{}

	job, prompt, err := s.prepare(ctx, role)
	if err != nil {
		return err
	}
	lease := s.host.Hub.Lease(tokens.Scope{Installation: s.Installation, RepoID: s.Repo.ID, Permissions: role.Permissions})
	if _, err := lease.Token(ctx); err != nil {
		return err
	}
	s.Run.Token.Issued++
	defer s.revoke(held, lease)
	job.GitHub.Token = lease.Token
	defer s.lendReadTokens(&job)(held)

	if role.Permissions.Allows(tokens.Contents, tokens.Write) {
		guard := s.mirror.PushGuard(s.repo.Remote(), s.Run.Place.Branch, s.Rules(s.secrets))
		job.GitHub.CheckPush = guard.CheckPush
		defer func() { s.Run.Work.Replaceable = guard.Replaceable() }()
	}
	return s.launch(ctx, held, job, prompt)
}

// grantedRole returns the role as this session gets it: with an admin's grant, unable to push
// if its work needs approval, and with nothing to write with if the code is a fork's.
func (s *session) grantedRole() (role roles.Role, err error) {
	role = s.Role
	if s.Grant.By != "" {
		if role, err = s.config.Roles.Ceiling().Grant(role, s.Grant.Hosts, s.Grant.By); err != nil {
			return role, hopelessError{err}
		}
	}
	role.Permissions, role.ReadRepos = maps.Clone(role.Permissions), s.readRepos(role)
	if role.Publish == roles.OnApproval || s.Run.Place.Fork {
		role.Permissions[tokens.Contents] = tokens.Read
		delete(role.Permissions, tokens.Workflows) // GitHub has no read level for it
	}
	if !s.Run.Place.Fork {
		return role, nil
	}
	layout, err := role.Sandbox.Spec().Layout()
	if err != nil {
		return role, hopelessError{err}
	}
	if !layout.Confined || !layout.Placeholders {
		return role, hopeless("the pull request comes from a fork, and this role would run its code beside real credentials; " +
			"use a role whose sandbox holds only placeholders")
	}
	for name := range role.Permissions {
		role.Permissions[name] = tokens.Read
	}
	return role, nil
}

// prepare does, side by side, all that must happen before the agent can start.
func (s *session) prepare(ctx context.Context, role roles.Role) (job runner.Job, prompt string, err error) {
	job = s.job(role)
	job.GitHub = &runner.GitHub{Repo: s.Repo.FullName(), Number: s.Subject.Number, Branch: s.Run.Place.Branch, Pacer: s.repo.Pacer()}

	// The announcement writes to the session's outputs, and the other steps only read its other parts.
	var steps errgroup.Group
	steps.Go(func() error {
		s.announce(ctx)
		return nil
	})
	steps.Go(func() (err error) {
		if err := s.checkOut(ctx); err != nil {
			return err
		}
		job.Needs, err = s.mirror.Needs(ctx, s.Run.Place.Start)
		return err
	})
	steps.Go(func() error {
		bot, err := s.repo.Identity(ctx)
		if err != nil {
			return err
		}
		job.GitHub.BotName, job.GitHub.BotEmail = bot.Name, bot.Email
		prompt, err = s.prompt(ctx, bot.Name)
		return err
	})
	err = steps.Wait()
	s.Run.Bot = store.Author{Name: job.GitHub.BotName, Email: job.GitHub.BotEmail}
	s.Run.Needs = job.Needs
	return job, prompt, err
}

func (s *session) job(role roles.Role) runner.Job {
	return runner.Job{
		Role: role, Session: s.ID, Dir: s.dir.workspace(), TempDir: s.dir.temp(), Build: s.Run.Build, Needs: s.Run.Needs,
		Throwaway: true, Borrowed: []string{s.mirror.Objects()}, Secrets: s.secrets,
	}
}

// checkOut makes a new workspace, in place of any that an interrupted try left.
func (s *session) checkOut(ctx context.Context) error {
	if err := s.dir.remove(); err != nil {
		return err
	}
	if err := os.MkdirAll(s.dir.temp(), 0o700); err != nil {
		return err
	}
	for _, commit := range slices.Compact([]string{s.Run.Place.BaseCommit, s.Run.Place.Start}) {
		if err := s.mirror.FetchCommit(ctx, s.repo.Remote(), commit); err != nil {
			return err
		}
	}
	err := s.mirror.Clone(ctx, s.clone())
	if errors.Is(err, workspace.ErrOverQuota) {
		return hopelessError{err}
	}
	return err
}

func (s *session) launch(ctx, held context.Context, job runner.Job, prompt string) error {
	equipment := s.equip(&job)
	defer equipment.close(ctx)
	mail, err := equipment.MailPrompt(ctx)
	if err != nil {
		return err
	}
	if s.Run.Work.Workspace, err = s.dir.name(); err != nil {
		return err
	}
	setup, err := s.beginSetup(ctx, held, &job)
	if err != nil {
		return err
	}
	s.Run.Launches++
	s.Run.Work.Pending = s.Publishes()
	transcript, transcriptErr := s.record(held, store.Transcript)
	decisions, err := s.record(held, store.Decisions)
	if err := errors.Join(transcriptErr, err); err != nil {
		s.Run.Launches--
		return err
	}
	job.Decisions, job.Budget = decisions, s.left.Budget
	zerolog.Ctx(ctx).Info().Str("role", s.Role.Name).Str("mode", string(s.Role.Sandbox.Mode)).Msg("agent starting")
	withinQuota, stopWatching := workspace.DefaultQuota().Watch(ctx, job.Dir)
	result, err := s.runner.RunAgent(withinQuota, job, prompt+mail, transcript)
	stopWatching()
	if cause := context.Cause(withinQuota); err != nil && errors.Is(cause, workspace.ErrOverQuota) {
		err = cause
	}
	if err := errors.Join(transcript.Close(), decisions.Close(), setup.end(result.Setup)); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("one of the session's logs is incomplete")
	}
	s.note(result)
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.Join(err, context.Cause(ctx))
	case err != nil:
		return hopelessError{err}
	case result.TimedOut:
		s.end(roles.TimedOut, result.Agent.Failure)
	case result.Agent.Failure != "":
		s.end(roles.Failed, s.left.explain(result.Agent))
	default:
		s.end(roles.Done, "")
	}
	equipment.Conclude(&s.Run)
	// Saved at once: revoking the token may take a while, and a crash must not run the agent again.
	if err := s.Save(context.WithoutCancel(held)); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the agent's result is not saved yet")
	}
	return nil
}

// note records what a run showed, however it ended.
func (s *session) note(result runner.Result) {
	run := &s.Run
	run.Duration = time.Since(run.Started)
	run.Agent, run.Posture, run.Probes, run.Decisions = result.Agent, result.Posture, result.Probes, result.Decisions
	if usage := result.Agent.Usage; usage != nil {
		// The figures are the agent's, and must not add to a budget.
		run.Spent.CostUSD += max(0, usage.CostUSD)
		run.Spent.Tokens += max(0, usage.Tokens())
	}
	run.Skills = result.Skills
	if opened := result.Posture.Mode != ""; !opened || result.Setup.Unfinished {
		run.Work.Pending = false
	}
	run.Grantable, run.Forbidden = nil, nil
	ceiling := s.config.Roles.Ceiling()
	for _, host := range result.Decisions.Grantable {
		if ceiling.AllowsHost(host) {
			run.Grantable = append(run.Grantable, host)
		} else {
			run.Forbidden = append(run.Forbidden, host)
		}
	}
}

func (s *session) revoke(ctx context.Context, lease *tokens.Lease) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), revokeTime)
	defer stop()
	if err := lease.Revoke(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the session's token stays valid until it expires")
		return
	}
	s.Run.Token.Revoked++
}
