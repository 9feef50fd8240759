package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// explainCI adds what the role's branch would meet in the CI of a checkout or, failing that, of a repository on GitHub.
func explainCI(ctx context.Context, e *report.Explanation, cfg *config.Config, role roles.Role, asked explainOptions) error {
	switch {
	case !role.Permissions.Allows(tokens.Contents, tokens.Write):
	case asked.dir != "":
		exposures, err := cireader.ForecastCheckout(asked.dir, asked.repo, role)
		e.CI = report.NewForecast(asked.dir, role, exposures)
		return err
	case asked.repo == "":
		e.Caveats = append(e.Caveats, "Add --repo or --dir to see what it would meet in a repository.")
	default:
		var err error
		// The rest of the explanation needs no GitHub, and is given without it.
		if e.CI, err = forecastOnGitHub(ctx, cfg, role, asked); err != nil {
			e.Caveats = append(e.Caveats, "The workflows of "+asked.repo+" were not read: "+record.Explain(err))
		}
	}
	return nil
}

func forecastOnGitHub(ctx context.Context, cfg *config.Config, role roles.Role, asked explainOptions) (*report.Forecast, error) {
	if cfg.GitHub.AppID == 0 {
		return nil, errors.New("the operator's file names no App; give a checkout with --dir")
	}
	client, err := github.Open(cfg)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	repo, err := openInstalled(ctx, client, asked.repo)
	if err != nil {
		return nil, err
	}
	defer repo.Close(ctx)
	if len(asked.files) == 0 { // The repository's own file may accept something.
		set, err := rolefiles.Load(ctx, repo, cfg.Roles)
		if err != nil {
			return nil, err
		}
		if own, found := set.Get(role.Name); found {
			role = own
		}
	}
	site, err := cireader.OpenSite(ctx, repo)
	if err != nil {
		return nil, err
	}
	exposures, err := site.Forecast(ctx, role)
	if err != nil {
		return nil, err
	}
	return report.NewForecast(asked.repo, role, exposures), nil
}

// openInstalled returns access to the files of the repository "owner/name", which the caller must close.
func openInstalled(ctx context.Context, client *github.Client, fullName string) (*github.Repo, error) {
	owner, name, _ := strings.Cut(fullName, "/")
	in, err := client.InstallationOn(ctx, owner)
	if err != nil {
		return nil, err
	}
	return client.Repo(in.ID, webhook.Repo{Owner: owner, Name: name}, tokens.Permissions{tokens.Contents: tokens.Read}), nil
}
