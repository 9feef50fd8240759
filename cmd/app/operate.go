package main

import (
	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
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
