package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

const (
	ciCheck = "ci"
	// maxForecasts bounds the repositories that are read, since each costs a request for each workflow.
	maxForecasts = 20
	explainOne   = `"paddock explain --repo OWNER/NAME ROLE"`
)

type servedRepo struct {
	webhook.Repo
	installation int64
}

// checkCI says what the branch of each role that pushes would meet in each repository's CI.
func checkCI(ctx context.Context, client *github.Client, cfg *config.Config, appOwner string) []Finding {
	repos, findings := servedRepos(ctx, client, cfg, appOwner)
	if len(repos) > maxForecasts {
		findings = append(findings, warn(ciCheck, "only %d of the %d repositories were read", maxForecasts, len(repos)).fix("run %s for another", explainOne))
		repos = repos[:maxForecasts]
	}
	found := make([][]Finding, len(repos))
	var reading errgroup.Group
	reading.SetLimit(4)
	for i, repo := range repos {
		reading.Go(func() (err error) {
			if found[i], err = forecast(ctx, client, cfg.For(repo.FullName()), repo); err != nil {
				found[i] = []Finding{warn(ciCheck, "%s cannot be read: %s", repo.FullName(), record.Explain(err)).fix("try again with %s", explainOne)}
			}
			return nil
		})
	}
	_ = reading.Wait() // Each failure is a finding.
	return append(slices.Concat(found...), findings...)
}

func servedRepos(ctx context.Context, client *github.Client, cfg *config.Config, appOwner string) (served []servedRepo, findings []Finding) {
	for in, err := range client.Installations(ctx) {
		if err != nil || !cfg.GitHub.Serves(in.Account.Login, appOwner) || !in.Suspended.IsZero() {
			continue // The check of the installations has said so.
		}
		repos, err := client.Repositories(ctx, in)
		if err != nil {
			findings = append(findings, warn(ciCheck, "the repositories of %s cannot be listed: %s", in.Account.Login, record.Explain(err)).fix("try again"))
		}
		for _, repo := range repos {
			if !cfg.For(repo.FullName()).Repository.Unenrolled {
				served = append(served, servedRepo{repo, in.ID})
			}
		}
	}
	return served, findings
}

func forecast(ctx context.Context, client *github.Client, cfg *config.Config, served servedRepo) ([]Finding, error) {
	repo := client.Repo(served.installation, served.Repo, tokens.Permissions{tokens.Contents: tokens.Read})
	defer repo.Close(ctx)
	set, err := rolefiles.Load(ctx, repo, cfg.Roles)
	if err != nil {
		return nil, err
	}
	site, err := cireader.OpenSite(ctx, repo)
	if err != nil {
		return nil, err
	}
	var findings byRole
	for _, role := range set.All() {
		if !role.Permissions.Allows(tokens.Contents, tokens.Write) {
			continue
		}
		exposures, err := site.Forecast(ctx, role)
		if err != nil {
			return nil, err
		}
		findings.add(role.Name, judgeExposures(repo.FullName(), role, exposures))
	}
	return findings.list(), nil
}

func judgeExposures(repo string, role roles.Role, exposures ci.Exposures) Finding {
	unaccepted := exposures.Unaccepted()
	accept := fmt.Sprintf("give the role accept_ci: [%s]", strings.Join(slices.Concat(role.AcceptCI, unaccepted.Names()), ", "))
	switch {
	case len(exposures) == 0:
		return good(ciCheck, "in %s the branch meets no secret, no token that can write and no self-hosted runner", repo)
	case len(unaccepted) == 0:
		return good(ciCheck, "in %s the branch meets only what accept_ci names: %s", repo, strings.Join(exposures.Names(), ", "))
	case role.Publish == roles.OnApproval:
		return good(ciCheck, "in %s the branch may meet, once it is approved:%s", repo, listed(unaccepted))
	case role.Publish == roles.UnlessCIHasSecrets:
		return warn(ciCheck, "in %s work waits for approval, since the branch may meet:%s", repo, listed(unaccepted)).
			fix("nothing, if you want to be asked; to trust agents with these, %s", accept)
	default:
		return warn(ciCheck, "in %s work is pushed without approval, and the branch may meet:%s", repo, listed(unaccepted)).
			fix("remove publish: automatic; to trust agents with these alone, %s", accept)
	}
}

func listed(exposures ci.Exposures) string {
	const most = 10
	var b strings.Builder
	for _, e := range exposures[:min(len(exposures), most)] {
		b.WriteString("\n- " + strings.Join(strings.Fields(e.String()), " "))
	}
	if rest := len(exposures) - most; rest > 0 {
		fmt.Fprintf(&b, "\n- and %d more", rest)
	}
	return b.String()
}
