package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/service"
)

func newRunCommand(opts *options) *cobra.Command {
	var repo, number string
	var order dispatch.Order
	cmd := &cobra.Command{
		Use:   "run ROLE --repo OWNER/NAME",
		Short: "Queue a session of a role, on the default branch or on an issue or pull request",
		Long: `Queue a session of a role, on the default branch or on an issue or pull request.

Without --number, Paddock opens an issue to carry the session. The command prints the session's id and
its subject's address, and does not wait. If no service is running, the session waits for one.`,
		Example:           `  paddock run developer --repo acme/widgets --prompt "Update the dependencies"`,
		Args:              oneArgument,
		ValidArgsFunction: completeRole(opts),
		RunE: func(cmd *cobra.Command, args []string) error {
			order.Number, _ = strconv.Atoi(strings.TrimPrefix(number, "#")) // An integer flag would read 010 as 8.
			switch {
			case repo == "":
				return errors.New("say where to run it, like --repo acme/widgets")
			case cmd.Flags().Changed("number") && order.Number <= 0:
				return errors.New("--number takes the number of an issue or pull request")
			}
			order.Role = args[0]
			return runOrder(cmd, opts, repo, order)
		},
	}
	cmd.Flags().Var((*repoFlag)(&repo), "repo", "the repository, as `owner/name`")
	cmd.Flags().StringVar(&number, "number", "", "run on the open issue or pull request with this `number`")
	cmd.Flags().StringVar(&order.Prompt, "prompt", "", "the `text` of a request, which the agent gets besides the role's prompt")
	return cmd
}

func runOrder(cmd *cobra.Command, opts *options, name string, order dispatch.Order) error {
	ctx := cmd.Context()
	if _, err := loadFor(opts.configPath(), name); err != nil {
		return err
	}
	cfg, err := loadForStore(opts)
	if err != nil {
		return err
	}
	if cfg.GitHub.AppID == 0 {
		return fmt.Errorf("%s names no App; run paddock setup, or use paddock try, which needs none", cfg.Path)
	}
	settings, err := github.LoadConfig(cfg)
	if err != nil {
		return err
	}
	return withConsoleOf(cmd, cfg, func(console operator.Console) error {
		settings.RateLimits = console.Store.RateLimits(cfg.GitHub.WriteLimits)
		client, err := github.New(settings)
		if err != nil {
			return err
		}
		defer client.Close()
		repo, err := openInstalled(ctx, client, name)
		if err != nil {
			return err
		}
		defer repo.Close(ctx)
		order.Installation = repo.Installation()
		if order.Repo, err = repo.Current(ctx); err != nil {
			return err
		}
		ordered, err := service.NewDispatcher(cfg, client, console.Store).Run(ctx, order)
		if err != nil {
			return err
		}
		if ordered.Session == "" {
			fmt.Fprintf(console.Out, "%s will run on %s after its present session there\n", order.Role, ordered.URL)
		} else {
			fmt.Fprintf(console.Out, "session %s is queued on %s\n", ordered.Session, ordered.URL)
		}
		if stats, err := console.Store.Stats(ctx); err == nil && stats.Workers == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "note: no worker is running, so it waits for paddock serve")
		} else if err == nil && !stats.Paused.IsZero() {
			fmt.Fprintln(cmd.ErrOrStderr(), "note: the service is paused, so it waits for paddock resume")
		}
		return nil
	})
}
