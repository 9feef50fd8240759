package session

import (
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// Settings are the operator's settings that a [Worker] needs.
type Settings struct {
	SessionsDir, MirrorDir, CacheDir, PreparedDir string

	GitHubURL    string
	SigningEmail string
	Notes        config.Notes
	// LinkHosts are those to which an agent's words may link.
	LinkHosts []string
	// BudgetRetry is how long a session waits when running sessions have reserved the rest of a budget.
	BudgetRetry time.Duration
	// For returns the settings that hold in one repository.
	For func(webhook.Repo) RepoSettings
}

// RepoSettings are the operator's settings for one repository.
type RepoSettings struct {
	// Roles are the operator's, with the ceiling.
	Roles   *roles.Set
	Budgets config.Budgets
	// DayBudget and MonthBudget are the repository's own, which hold beside those in Budgets.
	DayBudget, MonthBudget config.Budget
	Prices                 meter.Prices
	// MayReadPrivate reports whether a session may fetch another repository, "owner/name", although its own is public.
	MayReadPrivate func(repo string) bool
	// Runner has only the credentials that are meant for the repository.
	Runner *runner.Runner
}
