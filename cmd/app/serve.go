package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/sandbox"
)

func newServeCommand(opts *options) *cobra.Command {
	var part service.Part
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Receive GitHub's webhooks and run sessions",
		Long:  "Receive GitHub's webhooks and run sessions. SIGHUP reloads the operator's file.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// SIGHUP is caught from the start, since by default it ends the process.
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			cfg, err := config.Load(opts.configPath())
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			// A second signal does not wait for the drain.
			context.AfterFunc(ctx, stop)

			if part != service.Web {
				sandbox.ClaimLimits()
			}
			log := service.NewLogger(cmd.ErrOrStderr(), cfg)
			svc, err := service.New(ctx, cfg, part, log)
			if err != nil {
				return err
			}
			defer svc.Close()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
			if part == service.Worker && errors.Is(err, syscall.EADDRINUSE) {
				// The web part may be on the same machine, with the same listen address.
				log.Warn().Err(err).Msg("this worker answers no health checks; give it its own listen for that")
			} else if err != nil {
				return fmt.Errorf("%w; change listen in %s", err, cfg.Path)
			}
			go reloadOn(ctx, hangups, svc)
			return svc.Serve(ctx, listener)
		},
	}
	serve.Flags().Var(&part, "only", "do only this part: receive webhooks, or run sessions")
	completeFlag(serve, "only", completeChoice(service.Web, service.Worker))
	return serve
}

func reloadOn(ctx context.Context, signals <-chan os.Signal, svc *service.Service) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			svc.Reload()
		}
	}
}
