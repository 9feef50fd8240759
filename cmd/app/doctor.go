package main

import (
	"context"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/cli/doctor/live"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/sandbox"
)

func newDoctorCommand(opts *options) *cobra.Command {
	var checks doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try everything that the service relies on, and say how to fix what fails",
		Long: `Try everything that the service relies on, and say how to fix what fails.

Run it as the service's user, with the service's environment. It exits 1 if any check fails.

With --live it tries instead what Paddock assumes of GitHub, by writing to a private repository that
has the topic ` + live.Topic + `. The record that it prints has no names or secrets.`,
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	cmd.Flags().BoolVar(&checks.TryKeys, "try-keys", true, "ask each agent's provider whether it accepts the key")
	scratch := cmd.Flags().String("live", "", "try GitHub itself on the scratch repository `OWNER/NAME`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		var report doctor.Report
		var err error
		if cmd.Flags().Changed("live") {
			context.AfterFunc(ctx, stop) // A second signal ends the clean-up too.
			report, err = runLive(ctx, cmd, opts.configPath(), *scratch)
		} else {
			sandbox.ClaimLimits()
			report, err = doctor.Run(ctx, opts.configPath(), checks), ctx.Err()
		}
		if err != nil {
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

func runLive(ctx context.Context, cmd *cobra.Command, path, repo string) (doctor.Report, error) {
	cfg, err := config.Load(path)
	if err == nil {
		err = cfg.CheckServe()
	}
	if err != nil {
		return doctor.Report{}, err
	}
	return live.Run(ctx, cfg, live.Options{Repo: repo, Version: version(), Plan: cmd.ErrOrStderr(), Pace: live.UsualPace()})
}
