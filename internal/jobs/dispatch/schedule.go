package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

const (
	// maxFailures is how many runs in a row may fail before their schedule is paused.
	maxFailures = 3
	// lookBack is how many of an issue's sessions a schedule goes by.
	lookBack = 50
	// brokenRetry is how often a schedule that is due looks at a roles file that is broken.
	brokenRetry = time.Hour
)

// RunDue acts on one schedule that is due, and reports whether there was one. Other workers leave that alone for the
// length of hold. After an error or a crash they then try the same time again, and find whatever this try made.
func (d *Dispatcher) RunDue(ctx context.Context, now time.Time, hold time.Duration) (found bool, _ error) {
	due, found, err := d.Store.Schedules.Take(ctx, now, hold)
	if err != nil || !found {
		return false, err
	}
	ctx, stop := context.WithTimeout(zerolog.Ctx(ctx).With().Int64("repo_id", due.RepoID).Str("schedule", due.Role).Logger().WithContext(ctx), hold)
	defer stop()
	repo, served, err := d.relocate(ctx, due.Installation, due.RepoID)
	if err != nil {
		return true, err
	}
	if !served {
		return true, d.Store.Schedules.Replace(ctx, due.Installation, due.RepoID, nil, now)
	}
	next := now.Add(brokenRetry)
	event := webhook.Event{Delivery: fmt.Sprintf("schedule-%d", due.Due.Unix()), Installation: due.Installation, Repo: repo}
	err = d.inRepo(ctx, event, func(ctx context.Context, j *job) error {
		scheduled, err := rereadSchedules(ctx, j, due.Installation, now)
		i := slices.IndexFunc(scheduled, func(r roles.Role) bool { return r.Name == due.Role && r.Schedule.Times() == due.Times })
		if err == nil && i >= 0 {
			// However many times have been missed, this run stands for them all.
			next = scheduled[i].Schedule.Next(now)
			err = scheduledRun{j, due, scheduled[i]}.start(ctx)
		}
		if err := j.notices.explainUnstarted(ctx, due.Role, err); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("no check run says why the schedule's run did not start")
		}
		return ignoreBrokenRoles(ctx, err)
	})
	if err != nil {
		return true, fmt.Errorf("start the scheduled run of %s in %s: %w", due.Role, repo.FullName(), err)
	}
	return true, d.Store.Schedules.Advance(ctx, due, next)
}

// rereadSchedules stores the repository's schedules as they are now, and returns their roles.
func rereadSchedules(ctx context.Context, j *job, installation int64, now time.Time) ([]roles.Role, error) {
	archived, err := j.repo.Archived(ctx)
	if err != nil {
		return nil, err
	}
	var scheduled []roles.Role
	if !archived && j.settings.Roles.MayHaveScheduleIn(j.repo.FullName()) {
		set, err := j.loadRoles(ctx)
		if err != nil {
			return nil, err
		}
		scheduled = scheduledIn(ctx, set, j.repo.Repo)
	}
	return scheduled, j.store.Schedules.Replace(ctx, installation, j.repo.ID, scheduled, now)
}

// scheduledRun is one time of a schedule.
type scheduledRun struct {
	job  *job
	due  store.Schedule
	role roles.Role
}

func (r scheduledRun) start(ctx context.Context) error {
	j := r.job
	issue, past, err := r.readPast(ctx)
	if err != nil {
		return err
	}
	trigger := record.Trigger{Installation: r.due.Installation, Scheduled: true, Carrier: record.OpenCarrier}
	switch step := past.next(r.role, j.delivery); step {
	case pause:
		zerolog.Ctx(ctx).Warn().Int("number", issue.Number).Msg(string(step))
		key := "paused-" + past.own(r.role)[0].ID
		return j.repo.Comments().CreateOnce(ctx, issue.Number, report.Marker(key), report.PausedNotice(key, r.role.Name, maxFailures))
	case startAfresh:
		issue, err = r.replace(ctx, issue)
	case goOn:
		if !issue.Open() {
			trigger.Carrier = record.ClosedCarrier
		}
		if past.foundNothing() {
			err = j.store.Schedules.RenewBudget(ctx, r.due)
		}
	default:
		zerolog.Ctx(ctx).Info().Int("number", issue.Number).Msg(string(step))
		return nil
	}
	if err != nil {
		return err
	}
	return carrier{j}.startOn(ctx, issue, r.role, trigger)
}

// readPast returns the schedule's issue, which is zero if it has none, and what has happened there.
func (r scheduledRun) readPast(ctx context.Context) (github.Issue, past, error) {
	j := r.job
	if r.due.Issue == 0 {
		return github.Issue{}, past{gone: true}, nil
	}
	sessions, err := j.store.Sessions.OfIssue(ctx, j.repo.ID, r.due.Issue, lookBack)
	if err != nil {
		return github.Issue{}, past{}, err
	}
	issue, err := j.repo.Issues().Get(ctx, r.due.Issue)
	if github.Gone(err) || err == nil && !issue.In(j.repo.Repo) {
		return github.Issue{}, past{gone: true, sessions: sessions}, nil
	}
	if err != nil {
		return issue, past{}, err
	}
	slot := record.Session{Request: record.Request{Trigger: record.Trigger{Subject: webhook.Subject{Number: issue.Number}}, Role: r.role}}
	pulls, err := j.repo.Pulls().From(ctx, slot.OwnBranch())
	pullOpen := slices.ContainsFunc(pulls, github.Pull.Open)
	return issue, past{open: issue.Open(), locked: issue.Locked, pullOpen: pullOpen, pullEnded: len(pulls) > 0 && !pullOpen, sessions: sessions}, err
}

// replace closes the schedule's issue, if need be, and gives it a new one. That is known by the one before it, so
// that a try which died after opening it leaves no second one.
func (r scheduledRun) replace(ctx context.Context, old github.Issue) (github.Issue, error) {
	j := r.job
	if old.Open() {
		if err := j.repo.Issues().SetOpen(ctx, old.Number, false); err != nil {
			return old, err
		}
	}
	key := fmt.Sprintf("schedule-%s-after-%d", r.role.Name, r.due.Issue)
	since := j.store.Now().AddDate(0, 0, -30)
	issue, found, err := j.repo.Issues().Own(ctx, since, report.Marker(key))
	if github.Gone(err) || err == nil && (!found || !issue.Open()) {
		title, body := report.ScheduleIssue(key, r.role)
		issue, err = carrier{j}.openCarrier(ctx, title, body)
	}
	if err != nil {
		return issue, err
	}
	return issue, j.store.Schedules.SetIssue(ctx, r.due, issue.Number)
}

// step is what a schedule does when its time comes. One that starts nothing says why, for the log.
type step string

const (
	goOn        step = "go on"
	startAfresh step = "start afresh"
	alreadyRun  step = "nothing started: this time has been run"
	stillActive step = "nothing started: an earlier session is still active"
	awaitPerson step = "nothing started: an earlier session waits for a person"
	pause       step = "nothing started: the schedule is paused, since its runs keep failing"
)

// past is what has become of a schedule's issue, and of the pull requests from its branch.
type past struct {
	gone, open, locked  bool
	pullOpen, pullEnded bool
	// sessions are those of every role, on the issue and its pull requests, newest first.
	sessions []record.Session
}

// next decides what to do for the time that delivery names.
func (p past) next(role roles.Role, delivery string) step {
	own := p.own(role)
	failures := slices.IndexFunc(append(own, record.Session{}), func(s record.Session) bool {
		return s.Outcome != roles.Failed && s.Outcome != roles.TimedOut
	})
	switch {
	case slices.ContainsFunc(own, func(s record.Session) bool { return s.Delivery == delivery }):
		return alreadyRun
	case slices.ContainsFunc(p.sessions, func(s record.Session) bool { return s.State != record.Finished }):
		return stillActive
	case p.gone || p.pullEnded || !p.open && !p.pullOpen && (p.locked || !p.foundNothing()):
		return startAfresh
	case len(own) > 0 && own[0].AwaitsApproval() && own[0].KeepsWork(), len(p.sessions) > 0 && p.sessions[0].Outcome == roles.NeedsHuman:
		return awaitPerson
	case failures >= maxFailures && own[0].Role.Digest() == role.Digest():
		return pause
	default:
		return goOn
	}
}

func (p past) own(role roles.Role) []record.Session {
	return slices.DeleteFunc(slices.Clone(p.sessions), func(s record.Session) bool { return s.Role.Name != role.Name })
}

// foundNothing reports whether it was Paddock that closed the issue, or left it closed.
func (p past) foundNothing() bool {
	return !p.open && !p.pullOpen && len(p.sessions) > 0 && p.sessions[0].FoundNothing()
}
