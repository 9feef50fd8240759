package session

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/git/lfs"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/jobs/verify"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/roles"
)

// verifier does the step [record.Verify]. It needs only the stored bundle, and never the agent's workspace.
type verifier struct {
	// scope has a directory of its own, inside the session's.
	scope
	mirror   *workspace.Mirror
	proposal *workspace.Proposal
	// refused are the hosts that the work's commands asked for in vain.
	refused []string
}

func verifyWork(ctx context.Context, c scope) (record.Result, error) {
	s := c.lease.Session
	if err := c.save(record.VerifyBegan{}); err != nil || s.Run.Verification.Verdict != "" {
		return nil, err
	}
	role, err := readOnlyRole(s, c.settings.Roles.Ceiling())
	if err != nil {
		return nil, err
	}
	v := verifier{scope: c}
	v.dir = c.dir.verification()
	defer func() {
		if err := v.dir.remove(); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("a verification's checkout is left until the session ends")
		}
	}()
	if v.mirror, err = openMirror(ctx, c); err != nil {
		return nil, err
	}
	work, err := v.readWork(ctx)
	if _, held := errors.AsType[*workspace.HeldError](err); held {
		return nil, record.Errorf(record.Permanent, "work that is held back is not run")
	} else if err != nil {
		return nil, err
	}
	defer work.Close()
	if v.proposal, err = work.Proposal(ctx); err != nil {
		return nil, err
	}
	zerolog.Ctx(ctx).Info().Str("commit", work.Head).Msg("verifying")
	result, err := verify.Run(ctx, role, v.proposal, v.run)
	if err != nil {
		return nil, err
	}
	result.Refused, result.BaseError = v.refused, c.secrets.Redact(result.BaseError)
	return record.Verified{Verification: result, Feedback: prompt.FailedVerification(result)}, nil
}

// readWork reads the bundle as the publisher will.
func (v *verifier) readWork(ctx context.Context) (*workspace.Work, error) {
	s := v.lease.Session
	rules := s.Rules(v.secrets, v.worker.Settings.SigningEmail)
	if s.Run.Work.State == record.Unchanged {
		return v.mirror.Unchanged(ctx, v.repo.Remote(), rules)
	}
	return v.mirror.Check(ctx, v.repo.Remote(), rules, v.worker.Store.Streams.Read(ctx, s.ID, record.BundleStream))
}

// run is a [verify.RunFunc]. Every checkout has the same path, so that their outputs can be compared.
func (v *verifier) run(ctx context.Context, role roles.Role, commit string) (record.Commands, error) {
	s := v.lease.Session
	job, err := v.checkOut(ctx, role, commit)
	if err != nil {
		return nil, err
	}
	held := newTurnTokens(v.worker.GitHub, s, role)
	defer func() {
		revoked := held.revoke(ctx)
		revoked.Extra = held.mintedOwn()
		record.Apply(s, revoked)
	}()
	job.GitHub = held.access(s, fencedPacer{v.repo.Pacer(), v.lease})
	logs := logs{lease: v.lease}
	defer logs.close(ctx)
	if job.Decisions, err = logs.create(record.DecisionsStream); err != nil {
		return nil, err
	}
	ran, err := v.settings.Runner.Verify(ctx, job)
	record.Apply(s, decided(ran.Decisions, v.settings.Roles.Ceiling()))
	if commit == v.proposal.Head {
		v.refused = ran.Decisions.Grantable
	}
	var commands record.Commands
	for _, c := range ran.Commands {
		commands = append(commands, record.Command{Text: c.Name, Setup: c.Setup, Duration: c.Duration, Failure: c.Failure, TimedOut: c.TimedOut, Output: c.Output})
	}
	return commands, err
}

// checkOut makes a workspace as the agent's was made. It may start from a prepared one, and never saves one.
func (v *verifier) checkOut(ctx context.Context, role roles.Role, commit string) (job runner.Job, err error) {
	s := v.lease.Session
	if err := v.dir.reset(); err != nil {
		return job, err
	}
	loan, err := v.proposal.Lend(ctx, v.clone(s), commit)
	if err != nil {
		return job, err
	}
	st, err := newStart(ctx, v.scope, s, v.mirror, loan)
	if err == nil {
		err = st.fill(ctx, nil)
	}
	if err != nil {
		return job, err
	}
	job = v.job(s, v.mirror)
	job.Role, job.Workspace.Needs, job.Agent.Setup = role, st.needs, st.setup()
	// The work's new large files are not on GitHub yet.
	return job, lfs.Unpack(v.worker.Store.Streams.Read(ctx, s.ID, record.LFSStream), filepath.Join(v.dir.workspace(), ".git"))
}
