package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/store"
)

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
	db, err := store.Open(cmd.Context(), cfg.DataDir, string(cfg.Database))
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.LeftBehind(cmd.Context()); err != nil {
		cmd.PrintErrln("warning:", err)
	}
	return do(operator.Console{GitHubURL: cfg.GitHub.URL, Store: db, Out: cmd.OutOrStdout(), Notes: cmd.ErrOrStderr()})
}
