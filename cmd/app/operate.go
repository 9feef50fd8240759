package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/store"
)

func newPauseCommand(opts *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Start no more sessions, on any worker, until paddock resume",
		Long: `Start no more sessions, on any worker, until paddock resume.

Deliveries are still accepted, and their sessions wait in the queue. Running sessions go on to
their end. A pause outlasts a restart.`,
		Args: cobra.NoArgs,
	}
	wait := cmd.Flags().Bool("wait", false, "return only once no session is running or being published")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withConsole(cmd, opts, func(console operator.Console) error { return console.Pause(cmd.Context(), *wait) })
	}
	return cmd
}

func newResumeCommand(opts *options) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Let sessions start again",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withConsole(cmd, opts, func(console operator.Console) error { return console.Resume(cmd.Context()) })
		},
	}
}

func newBackupCommand(opts *options) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the SQLite store to a new file, while the service runs",
		Args:  oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withExistingStore(cmd, opts, func(console operator.Console) error { return console.Store.Backup(cmd.Context(), args[0]) })
		},
	}
}

func newImportCommand(opts *options) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Copy a SQLite store or backup into the configured, empty database",
		Long: `Copy a SQLite store or backup into the configured, empty database.

Stop the service first. Either everything is copied or nothing is, and FILE is not changed.`,
		Example: "  paddock import paddock-data/paddock.db",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			// An interrupt must not leave the working copy of the store on the disk.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			cfg, err := loadForStore(opts)
			if err != nil {
				return err
			}
			db, err := store.Open(ctx, cfg.DataDir, string(cfg.Database))
			if err != nil {
				return err
			}
			defer db.Close()
			moved, err := db.Import(ctx, args[0])
			if err != nil {
				return fmt.Errorf("nothing was imported: %w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "imported the whole store; sessions: %d, unfinished jobs: %d\n", moved.Sessions, moved.Jobs)
			return err
		},
	}
}
