package main

import (
	"context"
	"fmt"
	"net"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/sandbox"
)

func newServeCommand(opts *options) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Receive GitHub's webhooks and run sessions",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(opts.configPath())
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// A second signal does not wait for the drain.
			context.AfterFunc(ctx, stop)

			sandbox.ClaimLimits()
			svc, err := service.New(ctx, cfg, service.NewLogger(cmd.ErrOrStderr(), cfg))
			if err != nil {
				return err
			}
			defer svc.Close()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
			if err != nil {
				return fmt.Errorf("%w; change listen in %s", err, cfg.Path)
			}
			return svc.Serve(ctx, listener)
		},
	}
}
