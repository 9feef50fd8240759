// Package enrolment decides whether Paddock works in a repository.
//
// The operator's rules and credentials go by name, and a repository's admin can change that. So the
// store remembers each repository's name by its id, and one whose new name would change what applies to it
// is held until the operator's file says what is meant.
package enrolment

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// How long GitHub's word on who owns the App is enough to serve an account, and to turn one away.
const (
	serveFor  = 10 * time.Minute
	refuseFor = 5 * time.Second
)

// Checker applies one reading of the operator's file. It is safe for concurrent use.
type Checker struct {
	Config *config.Config
	GitHub *github.Client
	Store  *store.Store
}

// Status is whether a repository is served.
type Status struct {
	// Repo has the name whose rules apply, which is not the one asked about if that was out of date.
	Repo webhook.Repo
	// Renamed says that stored sessions and triggers may have another name.
	Renamed bool
	// Refusal says why the repository is not served, and is empty if it is.
	Refusal string
	// Held says that the refusal waits for the operator, in a repository where people may be told so.
	Held bool
}

// Check returns a repository's status, and remembers its name. It asks GitHub only for the App's owner,
// if that matters, and for the present name of a repository that has been seen under another.
func (c *Checker) Check(ctx context.Context, installation int64, repo webhook.Repo) (Status, error) {
	status, names, err := c.lookUp(ctx, repo)
	if err != nil || status.Refusal != "" {
		return status, err
	}
	if names.ambiguous() {
		present, err := c.GitHub.Find(ctx, installation, repo.ID)
		if github.Permanent(err) {
			return Status{Repo: repo, Refusal: "the App no longer reaches the repository"}, nil
		}
		if err != nil {
			return status, err
		}
		if status, names, err = c.lookUp(ctx, present); err != nil || status.Refusal != "" {
			return status, err
		}
		status.Renamed = true
	}
	status.Refusal = names.whyHeld(c.Config)
	switch {
	case status.Refusal != "" && names.own.State == store.NamePending:
		err = c.Store.Repos.AddName(ctx, names.own)
	case status.Refusal == "" && (names.own.State != store.NameAccepted || names.ambiguous()):
		err = c.Store.Repos.AcceptName(ctx, names.own)
	}
	if c.Config.For(names.own.Name).Repository.Unenrolled {
		status.Refusal = "the repository is not enrolled"
	} else if status.Refusal != "" {
		status.Held = !slices.ContainsFunc(names.accepted(), func(name string) bool { return c.Config.For(name).Repository.Unenrolled })
	}
	return status, err
}

// Serves reports whether work that was asked for under repo's name may go on under that name's rules.
func (c *Checker) Serves(ctx context.Context, installation int64, repo webhook.Repo) (bool, error) {
	status, err := c.Check(ctx, installation, repo)
	if err != nil || status.Refusal != "" {
		return false, err
	}
	return !status.Renamed || c.Config.SameRules(repo.FullName(), status.Repo.FullName()), nil
}

// Moved takes note of a rename or a transfer. The former name's rules bind the repository even if
// Paddock never saw it under that name.
func (c *Checker) Moved(ctx context.Context, repo webhook.Repo, formerName string) error {
	if served, err := c.ServesOwner(ctx, repo.Owner); err != nil || !served || formerName == "" {
		return err
	}
	return errors.Join(
		c.Store.Repos.AddName(ctx, store.RepoName{RepoID: repo.ID, Name: strings.ToLower(formerName), State: store.NameAccepted}),
		// If this name is given up before it is checked, the next event must not make it binding.
		c.Store.Repos.AddName(ctx, store.RepoName{RepoID: repo.ID, Name: strings.ToLower(repo.FullName()), State: store.NameFormer}),
	)
}

func (c *Checker) lookUp(ctx context.Context, repo webhook.Repo) (Status, history, error) {
	status := Status{Repo: repo}
	if served, err := c.ServesOwner(ctx, repo.Owner); err != nil || !served {
		status.Refusal = "the account is not in github.owners, whose default is the App's owner"
		return status, history{}, err
	}
	name := strings.ToLower(repo.FullName())
	stored, err := c.Store.Repos.Names(ctx, repo.ID, name)
	return status, newHistory(store.RepoName{RepoID: repo.ID, Name: name, State: store.NamePending, Listed: c.Config.Lists(name)}, stored), err
}

// ServesOwner reports whether Paddock works for an account.
func (c *Checker) ServesOwner(ctx context.Context, owner string) (bool, error) {
	settings := c.Config.GitHub
	if len(settings.Owners) > 0 {
		return settings.Serves(owner, ""), nil
	}
	appOwner, err := c.GitHub.Owner(ctx, serveFor)
	if err == nil && !settings.Serves(owner, appOwner) {
		appOwner, err = c.GitHub.Owner(ctx, refuseFor)
	}
	return settings.Serves(owner, appOwner), err
}
