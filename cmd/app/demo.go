package main

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/demo"
	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/sandbox"
)

func newDemoCommand() *cobra.Command {
	var opts demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Turn an issue into a pull request on a local stand-in for GitHub",
		Long: `Turn an issue into a pull request on a local stand-in for GitHub.

The service and the sandbox are real. The default agent is a script, which needs no key and no
network. A real agent takes its key from the environment. No operator's file is read.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := local.BypassProxy(); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// A second signal does not wait for the clean-up.
			context.AfterFunc(ctx, stop)
			return demo.Run(ctx, opts, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar((*string)(&opts.Mode), "mode", string(sandbox.Claude), fmt.Sprint("the sandbox `mode`, one of ", sandbox.Modes()))
	cmd.Flags().StringVar(&opts.Agent, "agent", demo.Script, fmt.Sprint("the `agent`, one of ", demo.Agents()))
	cmd.Flags().BoolVar(&opts.Keep, "keep", false, "serve the results to a browser until interrupted, and keep their files")
	cmd.AddCommand(&cobra.Command{
		Use: demo.ReviewCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return demo.Review(cmd.Context(), cmd.OutOrStdout()) },
	})
	completeFlag(cmd, "mode", completeChoice(sandbox.Modes()...))
	completeFlag(cmd, "agent", completeChoice(demo.Agents()...))
	return cmd
}
