// Package live is `paddock doctor --live`: it tries what Paddock assumes of GitHub on a scratch repository,
// and returns a record that names nobody.
//
// It runs no agent, writes only under names of its own, never touches the default branch or a setting,
// and removes what GitHub lets it remove.
package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Topic is how a repository's administrator says that it may be written to.
const Topic = "paddock-scratch"

// Options describe a run.
type Options struct {
	// Repo is "owner/name".
	Repo string
	// Version is Paddock's, for the record.
	Version string
	// Plan is told what will be done, and afterwards what is left for a person. Unlike the record it has real names.
	Plan io.Writer
	Pace Pace
}

// Pace is how fast a run goes.
type Pace struct {
	// Pause is the least time between two writes.
	Pause time.Duration
	// Timeout is how long GitHub may take to catch up with one.
	Timeout time.Duration
	// Tokens is how many are minted to measure their lag.
	Tokens int
}

// UsualPace stays far from GitHub's limits, and is as patient as the service.
func UsualPace() Pace { return Pace{Pause: time.Second, Timeout: 45 * time.Second, Tokens: 20} }

// Run returns the record. After an error, nothing has been written.
func Run(ctx context.Context, cfg *config.Config, opts Options) (doctor.Report, error) {
	settings, err := github.LoadConfig(cfg)
	if err != nil {
		return doctor.Report{}, err
	}
	settings.TokenLag = opts.Pace.Timeout
	client, err := github.New(settings)
	if err != nil {
		return doctor.Report{}, err
	}
	defer client.Close()
	installation, repo, err := findScratch(ctx, client, opts.Repo)
	if err != nil {
		return doctor.Report{}, err
	}
	git, err := workspace.NewScratch(ctx)
	if err != nil {
		return doctor.Report{}, err
	}
	defer git.Close()
	t := &trial{
		cfg: cfg, client: client, installation: installation, git: git, pace: opts.Pace,
		repo: client.Repo(installation.ID, repo, permissions()),
		name: "paddock-live/" + time.Now().UTC().Format("20060102-") + strings.ToLower(rand.Text()[:6]),
		log:  newLog(cfg, repo),
	}
	if t.bot, err = t.repo.People().BotIdentity(ctx); err != nil {
		t.repo.Close(ctx)
		return doctor.Report{}, err
	}
	t.log.hide(t.bot.Email, "BOT")
	if app := strings.TrimSuffix(t.bot.Name, "[bot]"); app != "paddock" {
		t.log.hide(app, "APP")
	}
	fmt.Fprintf(opts.Plan, plan, repo.FullName(), t.name, opts.Pace.Tokens)
	t.log.holds("paddock", "%s, against %s", opts.Version, kindOf(cfg.GitHub.URL))
	runSteps(ctx, t)
	cleanUp(ctx, t)
	fmt.Fprintf(opts.Plan, checklist, repo.FullName())
	return doctor.Report{Findings: t.log.findings}, nil
}

const plan = `Trying GitHub on %s. This takes about two minutes, and will:
  - mint and revoke some %[3]d tokens, each for that repository alone
  - make about 25 writes, a second apart: an issue, pull requests, reviews, commits, a check run, a small
    Git LFS file, and a branch and a label named %[2]s
  - ask for one of its own webhooks again
  - close the issue and the pull requests, and delete the branch and the label, even if you interrupt it
Its pushes start the repository's CI. What it closes stays on GitHub, as do the check run and the Git LFS file.

`

const checklist = `These need a person, and were not tried. With the service running on %s:
  [ ] Press Re-run on a session's check run, and Publish on one that waits. Publish should then disappear.
  [ ] Sign in to the pages as a member of the App's owner, and as an outside collaborator.
  [ ] Add a ruleset for all branches, and run this command again.
  [ ] Change a workflow on the default branch while a session runs. Its pull request should still open.

`

// permissions are those of the service and of an agent that uses gh.
func permissions() tokens.Permissions {
	all := github.ServicePermissions()
	all[tokens.Contents], all[tokens.Statuses], all["actions"] = tokens.Write, tokens.Read, tokens.Read
	return all
}

var fullName = regexp.MustCompile(`^(\w[\w-]*)/([\w.-]+)$`)

// findScratch returns the repository if it is one for trials. Its token can change nothing.
func findScratch(ctx context.Context, client *github.Client, name string) (*github.Installation, webhook.Repo, error) {
	parts := fullName.FindStringSubmatch(name)
	if parts == nil {
		return nil, webhook.Repo{}, fmt.Errorf("--live %q is not a repository; write it as OWNER/NAME", name)
	}
	installation, err := client.InstallationOn(ctx, parts[1])
	if err != nil {
		return nil, webhook.Repo{}, err
	}
	repo := client.Repo(installation.ID, webhook.Repo{Owner: parts[1], Name: parts[2]}, tokens.Permissions{})
	defer repo.Close(ctx)
	profile, err := repo.Trial().Profile(ctx)
	switch {
	case err != nil:
		err = fmt.Errorf("read %s: %s", name, record.Explain(err))
	case !profile.Private:
		err = fmt.Errorf("%s is not private; --live writes only to a private repository with the topic %s", name, Topic)
	case !slices.Contains(profile.Topics, Topic):
		err = fmt.Errorf("%s lacks the topic %s; add it under About, if the repository holds nothing that matters", name, Topic)
	}
	return installation, profile.Repo, err
}

func kindOf(site string) string {
	switch {
	case site == "https://github.com":
		return "github.com"
	case strings.HasSuffix(site, ".ghe.com"):
		return "ghe.com"
	}
	return "an Enterprise Server"
}

// errSkipped is from a step that needs what an earlier one failed to make.
var errSkipped = errors.New("an earlier step failed")

func runSteps(ctx context.Context, t *trial) {
	var stopped error
	for _, step := range []struct {
		check string
		try   func(context.Context, *trial) error
	}{
		{"new tokens", tryNewTokens}, {"revocation", tryRevocation}, {"token scope", tryScopes},
		{"issue", tryIssue}, {"delivery", tryDelivery}, {"paging", tryPaging},
		{"pull request", tryPullRequest}, {"check run", tryCheckRun}, {"reviews", tryReviews},
		{"signing", trySigning}, {"rules", tryRules}, {"people", tryPeople},
		{"lfs upload", tryLFSUpload}, {"gateway", tryGateway},
	} {
		err := errSkipped
		if stopped == nil {
			err = step.try(ctx, t)
		}
		switch {
		case errors.Is(err, errSkipped):
			t.log.differs(step.check, "not tried, since an earlier step failed")
		case ctx.Err() != nil:
			stopped = ctx.Err()
			t.log.broken(step.check, "interrupted")
		case github.RateLimited(err):
			stopped = err
			t.log.broken(step.check, "stopped at a rate limit: %s", t.log.quote(err))
		case err != nil:
			t.log.broken(step.check, "%s", t.log.quote(err))
		}
	}
}
