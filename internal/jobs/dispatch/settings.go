package dispatch

import (
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// Settings are the operator's settings that a [Dispatcher] needs.
type Settings struct {
	// WriteLimits holds the most writes that an installation may make in each length of time.
	WriteLimits map[time.Duration]int
	MirrorDir   string
	// For returns the settings that hold in one repository.
	For func(webhook.Repo) RepoSettings
}

// RepoSettings are the operator's settings for one repository.
type RepoSettings struct {
	Rules config.Repository
	// AllowsBot reports whether the bot with a login may start sessions.
	AllowsBot func(login string) bool
	// Roles are the operator's, without the organisation's or the repository's file.
	Roles *roles.Set
	// Elsewhere returns the operator's settings for any repository, which the config check compares.
	Elsewhere func(repository string) *config.Config
	// AlwaysCheckConfig gives every pull request a check of its roles file.
	AlwaysCheckConfig bool
}
