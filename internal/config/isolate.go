package config

import "time"

// Isolated returns the settings for a short-lived service with a data directory and a GitHub of its own.
// It has the roles, credentials and limits of c, writes to nothing that c names, and still hides c's files.
func (c *Config) Isolated(dataDir string, gitHub GitHub) *Config {
	own := newReader(c.name, c.Path, nil).config
	own.DataDir, own.GitHub, own.hidden = dataDir, gitHub, c.HiddenPaths()
	own.GitHub.fillDefaults()
	own.Workers, own.Drain = 1, time.Second
	own.Roles, own.Credentials, own.Budgets, own.Prices = c.Roles, c.Credentials, c.Budgets, c.Prices
	own.CAFile, own.PrivateHosts, own.Docker = c.CAFile, c.PrivateHosts, c.Docker
	return own
}
