package service

import (
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/jobs/publish"
	"github.com/paddock-app/paddock/internal/jobs/session"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/service/janitor"
	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

func dispatchSettings(cfg *config.Config) dispatch.Settings {
	return dispatch.Settings{
		WriteLimits: cfg.GitHub.WriteLimits, MirrorDir: cfg.MirrorDir(),
		For: func(repo webhook.Repo) dispatch.RepoSettings {
			own := cfg.For(repo.FullName())
			return dispatch.RepoSettings{
				Rules: own.Repository, AllowsBot: own.GitHub.AllowsBot,
				Roles: own.Roles, Elsewhere: cfg.For, AlwaysCheckConfig: own.GitHub.ConfigCheck == config.CheckAlways,
			}
		},
	}
}

// sessionSettings takes all from cfg but the values of credentials, which follow the latest reload.
func sessionSettings(cfg *config.Config, latest func() *config.Config) session.Settings {
	return session.Settings{
		SessionsDir: cfg.SessionsDir(), MirrorDir: cfg.MirrorDir(), CacheDir: cfg.CacheDir(), PreparedDir: cfg.PreparedDir(),
		GitHubURL: cfg.GitHub.URL, SigningEmail: cfg.Signing.Email, Notes: cfg.Notes, BudgetRetry: cfg.Lease / 2,
		LinkHosts: cfg.LiveHosts(),
		For: func(repo webhook.Repo) session.RepoSettings {
			own := cfg.For(repo.FullName())
			running := runner.SettingsFrom(own)
			running.LatestCredential = func(name string) config.Credential { return latest().CredentialIn(repo.FullName(), name) }
			return session.RepoSettings{
				Roles: own.Roles, Budgets: own.Budgets, DayBudget: own.Repository.Day, MonthBudget: own.Repository.Month, Prices: own.Prices,
				MayReadPrivate: own.Repository.MayReadPrivate, Runner: runner.New(running),
			}
		},
	}
}

func publishSettings(cfg *config.Config) publish.Settings {
	return publish.Settings{
		GitHubURL: cfg.GitHub.URL, LinkHosts: cfg.LiveHosts(), SessionURL: cfg.SessionURL, MirrorDir: cfg.MirrorDir(), Signing: cfg.Signing,
	}
}

func janitorSettings(cfg *config.Config) janitor.Settings {
	return janitor.Settings{
		DataDir: cfg.DataDir, SessionsDir: cfg.SessionsDir(), MirrorDir: cfg.MirrorDir(), CacheDir: cfg.CacheDir(), SkillsDir: cfg.SkillsDir(),
		Retention: cfg.Retention,
	}
}

func webSettings(cfg *config.Config) web.Settings {
	return web.Settings{
		PublicURL: cfg.PublicURL, GitHubURL: cfg.GitHub.URL, BrowserURL: cfg.GitHub.BrowserURL,
		ClientID: cfg.GitHub.ClientID, ClientSecret: cfg.GitHub.ClientSecret,
		Ceiling: func(repo string) roles.Ceiling { return cfg.For(repo).Roles.Ceiling() },
	}
}
