package main

import (
	"fmt"
	"path"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// loadFor returns the operator's file as it applies to a repository or, if that is empty, as it is.
func loadFor(configPath, repo string) (*config.Config, error) {
	cfg, err := config.Load(configPath)
	if err != nil || repo == "" {
		return cfg, err
	}
	if cfg = cfg.For(repo); cfg.Repository.Unenrolled {
		return nil, fmt.Errorf("%s is not enrolled, so no role runs there; see repositories in %s", repo, configPath)
	}
	return cfg, nil
}

// applyFiles lays files over a set in order, and shows each result to applied, unless that is nil.
// Each is an organisation's but the last, which is the repository's.
func applyFiles(set *roles.Set, paths []string, repo string, applied func(string, *roles.Set)) (*roles.Set, error) {
	for i, name := range paths {
		file, err := config.ReadFile(name)
		if err != nil {
			return nil, err
		}
		file.Shared = i < len(paths)-1 || rolefiles.IsOrganisations(path.Base(repo))
		if set, err = set.Apply(file); err != nil {
			return nil, err
		}
		if applied != nil {
			applied(name, set)
		}
	}
	return set, nil
}

// loadForStore returns the operator's file, if it says where the store is.
func loadForStore(opts *options) (*config.Config, error) {
	cfg, err := config.Load(opts.configPath())
	if err != nil {
		return nil, err
	}
	return cfg, cfg.CheckStore()
}

// lacksStore reports whether the store does not exist yet, so that opening it would create it.
func lacksStore(cfg *config.Config) bool { return cfg.Database == "" && !store.HasSQLite(cfg.DataDir) }

// withConsole opens the store for the length of do.
func withConsole(cmd *cobra.Command, opts *options, do func(operator.Console) error) error {
	cfg, err := loadForStore(opts)
	if err != nil {
		return err
	}
	return withConsoleOf(cmd, cfg, do)
}

// withExistingStore is withConsole for a command that would seem to have worked if it made a new store.
func withExistingStore(cmd *cobra.Command, opts *options, do func(operator.Console) error) error {
	cfg, err := loadForStore(opts)
	if err != nil {
		return err
	}
	if lacksStore(cfg) {
		return fmt.Errorf("there is no store in %s; check data_dir in %s", cfg.DataDir, cfg.Path)
	}
	return withConsoleOf(cmd, cfg, do)
}

// withConsoleOf is withConsole for a command that has already read the operator's file.
func withConsoleOf(cmd *cobra.Command, cfg *config.Config, do func(operator.Console) error) error {
	isNew := lacksStore(cfg)
	db, err := store.Open(cmd.Context(), cfg.DataDir, string(cfg.Database))
	if err != nil {
		return err
	}
	defer db.Close()
	if isNew { // That is right before the first start, and a mistake after it.
		cmd.PrintErrf("warning: there was no store in %s, so this acts on a new one; if Paddock has run before, check data_dir in %s\n", cfg.DataDir, cfg.Path)
	}
	if err := db.LeftBehind(cmd.Context()); err != nil {
		cmd.PrintErrln("warning:", err)
	}
	return do(operator.Console{GitHubURL: cfg.GitHub.URL, Store: db, Out: cmd.OutOrStdout(), Notes: cmd.ErrOrStderr()})
}
