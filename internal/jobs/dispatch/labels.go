package dispatch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

const (
	labelColour = "2f7d4f"
	// maxDescription is GitHub's limit, in characters.
	maxDescription = 100
	// quotaRetry is how long creating labels waits when half of the hour's requests are spent.
	quotaRetry = 10 * time.Minute
)

// throttledError postpones creating labels, which leaves half of each of GitHub's limits to sessions.
type throttledError struct{ until time.Time }

func (throttledError) Error() string        { return "the rest of GitHub's rate limit is kept for sessions" }
func (e throttledError) RetryAt() time.Time { return e.until }

// CreateLabels creates the labels that trigger a repository's roles, when the App has gained it or the
// roles' labels have changed. A label that exists is left as it is.
func (d *Dispatcher) CreateLabels(ctx context.Context, event webhook.Event) error {
	installation := event.Installation
	if err := d.throttle(ctx, installation); err != nil {
		return err
	}
	// The event may be old, and sessions from an earlier installation may have work to publish.
	repo, found, err := d.relocate(ctx, installation, event.Repo.ID)
	if err != nil {
		return err
	}
	if !found {
		return nil
	}
	event.Repo = repo
	return d.inRepo(ctx, event, func(ctx context.Context, j *job) error {
		taken, err := labelNames(ctx, j)
		if err != nil {
			return err
		}
		wanted, err := wantedLabels(ctx, j)
		if err != nil {
			return err
		}
		for _, label := range wanted {
			if taken[strings.ToLower(label.Name)] {
				continue
			}
			if err := d.throttle(ctx, installation); err != nil {
				return err
			}
			// GitHub refuses in this way a name that is taken, or one that no label can have.
			err := j.repo.Labels().Create(ctx, label)
			if github.Status(err) == http.StatusUnprocessableEntity {
				zerolog.Ctx(ctx).Warn().Err(err).Str("label", label.Name).Msg("a trigger label was not created")
			} else if err != nil {
				return fmt.Errorf("create the label %s: %w", label.Name, err)
			}
		}
		if err := d.Store.Repos.SetLabelled(ctx, repo.ID, wanted.digest()); err != nil {
			return err
		}
		zerolog.Ctx(ctx).Info().Msg("the repository has its trigger labels")
		return nil
	})
}

// LabelEnrolled has labels created in the repositories that the operator has enrolled since the App gained them.
// It asks nothing of GitHub unless the App has gained one that was not served.
func (d *Dispatcher) LabelEnrolled(ctx context.Context) error {
	if withheld, err := d.Store.Repos.LabelsWithheld(ctx); err != nil || !withheld {
		return err
	}
	return d.eachAccount(ctx, "newly enrolled repositories got no labels", func(in *github.Installation) error {
		repos, err := d.GitHub.Repositories(ctx, in)
		if err != nil {
			return err
		}
		event := webhook.Event{Delivery: "enrolment", Installation: in.ID}
		for _, repo := range repos {
			labelled, err := d.Store.Repos.Labelled(ctx, repo.ID)
			if err != nil {
				return err
			}
			if !labelled && !d.Settings.For(repo).Rules.Unenrolled {
				event.Repos = append(event.Repos, repo)
			}
		}
		return d.Store.Repos.CreateLabels(ctx, event)
	})
}

// throttle returns a [throttledError] once the installation has made half of the writes that it may.
func (d *Dispatcher) throttle(ctx context.Context, installation int64) error {
	halves := map[time.Duration]int{}
	for period, most := range d.Settings.WriteLimits {
		halves[period] = max(1, most/2)
	}
	wait, err := d.Store.RateLimits(halves).UntilRoom(ctx, installation, 1)
	if err == nil && wait > 0 {
		return throttledError{time.Now().Add(wait)}
	}
	return err
}

// labelNames returns those that the repository has, in lower case.
func labelNames(ctx context.Context, j *job) (map[string]bool, error) {
	names, quota, err := j.repo.Labels().Names(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the labels: %w", err)
	}
	if quota.Remaining < quota.Limit/2 {
		return nil, throttledError{time.Now().Add(quotaRetry)}
	}
	taken := map[string]bool{}
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	return taken, nil
}

func wantedLabels(ctx context.Context, j *job) (triggerLabels, error) {
	set, err := j.loadRoles(ctx)
	if _, broken := errors.AsType[roles.Problems](err); broken {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a roles file is broken, so only the operator's roles get labels")
		set = j.settings.Roles
	} else if err != nil {
		return nil, err
	}
	return labelsOf(set), nil
}

// triggerLabels are the labels that start a set of roles, each once.
type triggerLabels []github.Label

func labelsOf(set *roles.Set) (labels triggerLabels) {
	seen := map[string]bool{}
	for _, role := range set.All() {
		for _, trigger := range role.Triggers {
			if name := strings.ToLower(trigger.Label); name != "" && !seen[name] {
				seen[name] = true
				labels = append(labels, github.Label{Name: trigger.Label, Colour: labelColour, Description: describeLabel(role)})
			}
		}
	}
	return labels
}

// digest identifies the labels' names.
func (l triggerLabels) digest() string {
	sum := sha256.New()
	for _, label := range l {
		fmt.Fprintln(sum, strings.ToLower(label.Name))
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

func describeLabel(role roles.Role) string {
	effect := "it changes no code"
	if role.Permissions.Allows(tokens.Contents, tokens.Write) {
		effect = "its changes come back in a pull request"
	}
	return fmt.Sprintf("%.*s", maxDescription, "Starts Paddock's "+role.Name+" role; "+effect)
}
