package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/config"
)

// completeRole offers the operator's roles. As in every completion, an error only means no offer.
func completeRole(opts *options) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		if cfg, err := config.Load(opts.configPath()); err == nil && len(args) == 0 {
			for _, role := range cfg.Roles.All() {
				if strings.HasPrefix(role.Name, typed) {
					offers = append(offers, cobra.CompletionWithDesc(role.Name, "mode "+string(role.Sandbox.Mode)))
				}
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeSession offers the latest sessions' ids, newest first. It never creates a store.
func completeSession(opts *options) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		cfg, err := loadForStore(opts)
		if err != nil || len(args) > 0 || lacksStore(cfg) {
			return nil, directive
		}
		ctx, stop := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer stop()
		cmd.SetContext(ctx)
		_ = withConsole(cmd, opts, func(console operator.Console) error {
			sessions, err := console.Store.Sessions.List(ctx, 200)
			for _, s := range sessions {
				if strings.HasPrefix(s.ID, typed) {
					offers = append(offers, cobra.CompletionWithDesc(s.ID, fmt.Sprintf("%s on %s#%d, %s", s.Role, s.Repo, s.Number, s.State)))
				}
			}
			return err
		})
		return offers, directive
	}
}

func completeChoice[T ~string](choices ...T) cobra.CompletionFunc {
	var offers []cobra.Completion
	for _, choice := range choices {
		offers = append(offers, string(choice))
	}
	return cobra.FixedCompletions(offers, cobra.ShellCompDirectiveNoFileComp)
}

// completeFlag fails only for a flag that the command does not have.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}
