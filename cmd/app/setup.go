package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/cli/setup"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/sandbox"
)

func newSetupCommand(global *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Create the GitHub App and write the operator's file",
		Long: `Create the GitHub App and write the operator's file, with the App's key and secrets beside it.

Setup asks for the URL, the agent and the agent's key, unless the flags and the environment have
them. The answers may be piped, one a line. On a terminal it also asks who will own the App. It
overwrites nothing.`,
		Example: "  paddock setup --org acme --url https://paddock.example.com",
		Args:    cobra.NoArgs,
	}
	var opts setup.Options
	flags := cmd.Flags()
	flags.StringVar(&opts.Org, "org", "", "the `organisation` that will own the App (default: ask on a terminal, else your personal account)")
	flags.BoolVar(&opts.Public, "public", false, "make the App public, so that outside collaborators can sign in to the pages")
	flags.BoolVar(&opts.NoMergeQueue, "no-merge-queue", false, "leave out the event merge_group, for a server that refuses it")
	flags.StringVar(&opts.PublicURL, "url", "", "the `URL` at which GitHub and browsers will reach the service")
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:3000", "the service's `address`, to which that URL leads")
	flags.StringVar(&opts.Name, "name", "", "the App's `name` (default Paddock and the organisation's)")
	flags.StringVar(&opts.GitHubURL, "github-url", "https://github.com", "the `URL` of GitHub, or of an Enterprise Server")
	flags.StringVar(&opts.CAFile, "ca-file", "", "a `file` of PEM roots to trust beside the system's")
	flags.StringVar(&opts.Agent, "agent", "", "the stock roles' `agent`, "+agent.CLIChoices())
	flags.StringVar(&opts.Mode, "mode", "", "the stock roles' sandbox `mode` (default their own)")
	flags.StringVar(&opts.Image, "image", "", "the stock roles' `image`, in container mode")
	flags.Uint16Var(&opts.Port, "port", 0, "the `port` of the local set-up page (default any)")
	flags.BoolVar(&opts.Remote, "remote", false, "serve the set-up page at --url, for a browser on another machine")
	flags.DurationVar(&opts.Wait, "wait", 0, "how long to wait for the App to be installed (default 10m on a terminal)")
	serve := flags.Bool("serve", false, "start the service afterwards (default: ask, on a terminal)")
	cmd.MarkFlagsMutuallyExclusive("port", "remote")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		out := cmd.OutOrStdout()
		console := setup.NewConsole(cmd.InOrStdin(), out)
		if opts.Config = global.configPath(); console.Attended() && !flags.Changed("wait") {
			opts.Wait = 10 * time.Minute
		}
		opts.Personal = flags.Changed("org") && opts.Org == ""
		sandbox.ClaimLimits()
		if err := setup.Run(ctx, opts, console); err != nil {
			return err
		}
		return finishSetup(ctx, cmd, opts.Config, console, *serve)
	}
	return cmd
}

// finishSetup runs doctor, whose findings do not undo the set-up, and then perhaps becomes the service.
func finishSetup(ctx context.Context, cmd *cobra.Command, config string, console *setup.Console, serve bool) (err error) {
	out := cmd.OutOrStdout()
	fmt.Fprint(out, "\nRunning \"paddock doctor\".\n\n")
	report := doctor.Run(ctx, config, doctor.Options{TryKeys: console.Attended()})
	if err := errors.Join(ctx.Err(), report.Print(out)); err != nil {
		return err
	}
	if report.Failed() {
		fmt.Fprintln(out, "\nThe App and its files are in place. Put right what failed, and run \"paddock doctor\" again.")
	}
	fmt.Fprintln(out, "\nWhile \"paddock serve\" runs, the label paddock:develop turns an issue into a pull request.")
	if console.Attended() && !report.Failed() && !cmd.Flags().Changed("serve") {
		serve, err = console.Confirm(ctx, "Start the service now?")
	}
	if err != nil {
		return err
	}
	if !serve {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(self, []string{os.Args[0], "serve", "--config", config}, os.Environ())
}
