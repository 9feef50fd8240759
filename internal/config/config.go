// Package config reads the operator's file.
//
// Load accepts whatever `paddock exec`, `explain` and `check` can work with. What only the service
// needs, GitHub's settings above all, is asked for by [Config.CheckServe].
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/roles"
)

// Config is the operator's file with its defaults filled in. Its paths are absolute.
type Config struct {
	// Path is the file itself.
	Path string

	Listen string
	// MetricsListen is empty unless metrics are served.
	MetricsListen string
	// PublicURL is empty or has no trailing slash.
	PublicURL string
	DataDir   string
	// EnvFile holds variables for the file's ${NAME}.
	EnvFile string
	// Database is a Postgres URL, or empty for SQLite in DataDir.
	Database Secret
	Workers  int
	// Lease is how long a silent worker keeps its sessions, and Drain how long they get at shutdown.
	Lease, Drain time.Duration
	// CAFile holds roots to trust beside the system's.
	CAFile string
	// PrivateHosts are host patterns that may resolve to private addresses.
	PrivateHosts []string
	// LinkHosts are those to which an agent's words may link, besides GitHub's.
	LinkHosts []string

	GitHub    GitHub
	Docker    Docker
	Notes     Notes
	Telemetry Telemetry
	// Credentials is keyed by variable. Use [Config.Credential] to get one whose value is known to be set.
	Credentials map[string]Credential
	Budgets     Budgets
	Prices      meter.Prices
	Retention   Retention
	Signing     Signing
	// Repository is set by [Config.For].
	Repository Repository
	// Roles holds the operator's roles and the ceiling.
	Roles *roles.Set

	rules []repositoryRule
	// patterns are the keys under "repositories", and rolePatterns those of them that change a role or the ceiling.
	patterns, rolePatterns []string
	// withheld names the credentials that [Config.For] left out, in order.
	withheld []string
	// pins holds the ids that rules give, by name in lower case.
	pins map[string]int64
	// hidden holds the files of the installation from which this one was isolated.
	hidden []string
	// name is Path as the operator spelt it.
	name string
	// deferred holds, by key, the settings that were skipped because a variable is unset.
	deferred map[string]roles.Problem
	warnings []roles.Problem
}

// Load reads the file at path, taking ${NAME} from the environment. Mistakes in the file come back
// as [roles.Problems], which never show a secret.
func Load(path string) (*Config, error) {
	file, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%w; run "paddock setup" to write it, or name the operator's file with --config or PADDOCK_CONFIG`, err)
	} else if err != nil {
		return nil, err
	}
	return Parse(file, os.Getenv)
}

// ReadFile reads enough of a file to parse it or to know that it is too large.
func ReadFile(path string) (roles.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return roles.File{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, roles.MaxFileBytes+1))
	return roles.File{Name: path, Data: data}, err
}

// Parse is Load for a file that is already read. The file's name is its path.
func Parse(file roles.File, getenv func(string) string) (*Config, error) {
	path, err := filepath.Abs(file.Name)
	if err != nil {
		return nil, err
	}
	r := newReader(file.Name, path, getenv)
	r.read(file.Data)
	if err := r.problems.Err(); err != nil {
		return nil, err
	}
	return r.config, nil
}

// newReader starts from the defaults of the file at an absolute path.
func newReader(name, path string, getenv func(string) string) *reader {
	return &reader{getenv: getenv, config: &Config{
		Path:        path,
		Listen:      "127.0.0.1:3000",
		DataDir:     filepath.Join(filepath.Dir(path), "paddock-data"),
		Workers:     4,
		Lease:       30 * time.Second,
		Drain:       10 * time.Second,
		Docker:      Docker{KeepBuilt: defaultKeepBuilt},
		Retention:   defaultRetention(),
		Credentials: map[string]Credential{},
		pins:        map[string]int64{},
		name:        name,
		deferred:    map[string]roles.Problem{},
	}}
}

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

// HiddenPaths returns Paddock's own files, which no sandbox may read.
func (c *Config) HiddenPaths() []string {
	paths := []string{c.Path, c.EnvFile, c.DataDir, c.GitHub.PrivateKeyFile, c.Signing.SSHKeyFile}
	return slices.DeleteFunc(append(paths, c.hidden...), func(p string) bool { return p == "" })
}

// MirrorDir returns the directory that holds a bare mirror of each repository.
func (c *Config) MirrorDir() string { return filepath.Join(c.DataDir, "mirrors") }

// PreparedDir returns the directory that holds the files of prepared workspaces.
func (c *Config) PreparedDir() string { return filepath.Join(c.DataDir, "prepared") }

// CacheDir returns the directory that holds the records of each repository's prepared workspaces, under its id.
func (c *Config) CacheDir() string { return filepath.Join(c.DataDir, "caches") }

// SessionsDir returns the directory that holds the files of each session on this worker.
func (c *Config) SessionsDir() string { return filepath.Join(c.DataDir, "sessions") }

// SkillsDir returns the directory that holds the repositories that skills come from.
func (c *Config) SkillsDir() string { return filepath.Join(c.DataDir, "skills") }

// SessionURL returns the address of a session's page, or "" if the service has no public URL.
func (c *Config) SessionURL(id string) string {
	if c.PublicURL == "" {
		return ""
	}
	return c.PublicURL + "/sessions/" + id
}

// Warnings returns what is valid but probably not what the operator meant.
func (c *Config) Warnings() []roles.Problem { return slices.Clone(c.warnings) }
