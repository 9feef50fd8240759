package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/terminal"
)

func newSessionsCommand(opts *options) *cobra.Command {
	sessions := &cobra.Command{Use: "sessions", Short: "List, inspect and act on sessions", Args: cobra.NoArgs}
	sessions.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	sessions.AddCommand(
		newListCommand(opts),
		onSession(opts, "show", "Print a session's report", operator.Console.Show),
		newLogsCommand(opts),
		onSession(opts, "cancel", "Stop a session whose push has not begun", operator.Console.Cancel),
		onSession(opts, "rerun", "Run a session's role again on the same issue or pull request", operator.Console.Rerun),
		newExportCommand(opts),
		onSession(opts, "publish", "Try again to bundle and push the work that a session kept", operator.Console.Publish),
	)
	return sessions
}

// onSession returns a command whose one argument is a session's id.
func onSession(opts *options, verb, short string, do func(operator.Console, context.Context, string) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " ID",
		Short: short,
		Args:  oneArgument,

		ValidArgsFunction: completeSession(opts),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := withConsole(cmd, opts, func(console operator.Console) error { return do(console, cmd.Context(), args[0]) })
			if errors.Is(err, store.ErrNoSession) {
				return fmt.Errorf("%w; see \"paddock sessions list\"", err)
			}
			return err
		},
	}
}

func newLogsCommand(opts *options) *cobra.Command {
	var follow, decisions, setup bool
	cmd := onSession(opts, "logs", "Print what a session's agent wrote", func(console operator.Console, ctx context.Context, id string) error {
		if decisions {
			return console.Logs(ctx, id, record.DecisionsStream, follow)
		}
		if setup {
			return console.Logs(ctx, id, record.SetupStream, follow)
		}
		return console.Logs(ctx, id, record.TranscriptStream, follow)
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the agent ends")
	cmd.Flags().BoolVar(&decisions, "decisions", false, "print the decision log instead, as JSON lines")
	cmd.Flags().BoolVar(&setup, "setup", false, "print the output of set-up instead")
	cmd.MarkFlagsMutuallyExclusive("decisions", "setup")
	return cmd
}

func newExportCommand(opts *options) *cobra.Command {
	var output string
	var cmd *cobra.Command
	cmd = onSession(opts, "export", "Write a session's work as a git bundle", func(console operator.Console, ctx context.Context, id string) error {
		bundle, start, err := console.Bundle(ctx, id)
		if err != nil {
			return err
		}
		large, err := console.LFS(ctx, id)
		if err != nil {
			return err
		}
		if output == "-" || output == "" && !terminal.Is(console.Out) {
			if large != nil {
				cmd.PrintErrln("the work has Git LFS objects, which only --output FILE saves")
			}
			_, err := io.Copy(console.Out, bundle)
			return err
		}
		path := cmp.Or(output, id+".bundle")
		if err := writeFile(path, bundle); err != nil {
			return err
		}
		cmd.PrintErrf("wrote %s; in a clone that has commit %.12s and has just fetched the base branch, run: git fetch %[1]s HEAD\n", path, start)
		cmd.PrintErrf("any other branches, stashes and worktrees are under refs/paddock/; for those, run: git fetch %s 'refs/*:refs/exported/*'\n", path)
		if large == nil {
			return nil
		}
		path += ".lfs.tar"
		if err := writeFile(path, large); err != nil {
			return err
		}
		cmd.PrintErrf("wrote its Git LFS objects to %s; in that clone, run: tar -xf %[1]s -C .git\n", path)
		return nil
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `file` to write (default standard output, or ID.bundle if that is a terminal)")
	return cmd
}

// writeFile makes a file that only its owner can read, since work that was held back may hold a secret.
func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
