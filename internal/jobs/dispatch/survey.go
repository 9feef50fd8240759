package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// Survey stores the schedules of every repository. It reads only those in which the operator's file allows one.
func (d *Dispatcher) Survey(ctx context.Context, now func() time.Time) error {
	err := d.eachAccount(ctx, "schedules were not read", func(in *github.Installation) error { return d.surveyAccount(ctx, in, now) })
	if err == nil {
		zerolog.Ctx(ctx).Info().Msg("schedules have been read")
	}
	return err
}

func (d *Dispatcher) surveyAccount(ctx context.Context, in *github.Installation, now func() time.Time) error {
	account := d.GitHub.Account(in.ID, in.Account.Login)
	defer account.Close(ctx)
	account.OnLimit = func(time.Time) {} // It waits.
	members, err := account.Members(ctx)
	if err != nil {
		return err
	}
	var shared roles.File
	if i := slices.IndexFunc(members, func(m github.Member) bool { return rolefiles.IsOrganisations(m.Name) }); i >= 0 {
		if shared, err = rolefiles.ReadShared(ctx, members[i].Repo); err != nil {
			return ignoreBrokenRoles(ctx, err)
		}
	}
	for _, member := range members {
		repo := member.Repo.Repo
		settings := d.Settings.For(repo)
		if settings.Rules.Unenrolled || !settings.Roles.MayHaveScheduleIn(repo.FullName()) {
			continue
		}
		ctx := zerolog.Ctx(ctx).With().Str("repo", repo.FullName()).Logger().WithContext(ctx)
		set, err := rolefiles.LoadAt(ctx, member.Repo, "", shared, settings.Roles)
		if err == nil {
			err = d.Store.Schedules.Replace(ctx, in.ID, repo.ID, scheduledIn(ctx, set, repo), now())
		}
		if err = ignoreBrokenRoles(ctx, err); err != nil && !github.Permanent(err) {
			return err
		}
	}
	return nil
}

// rolesPushed stores the schedules that a push to the default branch may have changed.
func rolesPushed(ctx context.Context, j *job, event webhook.Event) error {
	if event.RolesAt == "" {
		return nil
	}
	if rolefiles.IsOrganisations(j.repo.Name) {
		return j.store.Schedules.AskForSurvey(ctx)
	}
	if !j.settings.Roles.MayHaveScheduleIn(j.repo.FullName()) {
		return nil
	}
	// The event may be older than the branch's head, or GitHub may not show its commit there yet.
	branch, err := j.repo.Branches().Get(ctx, event.Branch)
	if err != nil {
		return err
	}
	commit := event.RolesAt
	if branch.Head != "" {
		if superseded, err := j.repo.Branches().Contains(ctx, branch.Head, commit); err != nil {
			return err
		} else if superseded {
			commit = branch.Head
		}
	}
	shared, err := rolefiles.ReadOrganisation(ctx, j.repo)
	if err != nil {
		return ignoreBrokenRoles(ctx, err)
	}
	set, err := rolefiles.LoadAt(ctx, j.repo, commit, shared, j.settings.Roles)
	if err != nil {
		return ignoreBrokenRoles(ctx, err)
	}
	return j.store.Schedules.Replace(ctx, event.Installation, j.repo.ID, scheduledIn(ctx, set, j.repo.Repo), j.store.Now())
}

// scheduledIn returns the roles that run on a schedule in a repository. It warns of those that the operator's rules forbid.
func scheduledIn(ctx context.Context, set *roles.Set, repo webhook.Repo) []roles.Role {
	for _, forbidden := range set.Forbidden() {
		if forbidden.Role.Schedule.Covers(repo.FullName()) {
			zerolog.Ctx(ctx).Warn().Str("reason", forbidden.Reason()).Msg("a schedule does not run")
		}
	}
	return slices.DeleteFunc(set.All(), func(role roles.Role) bool { return !role.Schedule.Covers(repo.FullName()) })
}
