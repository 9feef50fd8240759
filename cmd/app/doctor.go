package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/sandbox"
)

func newDoctorCommand(opts *options) *cobra.Command {
	var checks doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try everything that the service relies on, and say how to fix what fails",
		Long: `Try everything that the service relies on, and say how to fix what fails.

Run it as the service's user, with the service's environment. It exits 1 if any check fails.`,
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	cmd.Flags().BoolVar(&checks.TryKeys, "try-keys", true, "ask each agent's provider whether it accepts the key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		sandbox.ClaimLimits()
		report := doctor.Run(ctx, opts.configPath(), checks)
		if err := ctx.Err(); err != nil {
			return err
		}
		write := report.Print
		if *asJSON {
			write = report.PrintJSON
		}
		if err := write(cmd.OutOrStdout()); err != nil {
			return err
		}
		if !report.Failed() {
			return nil
		}
		return &exitError{status: 1}
	}
	return cmd
}
