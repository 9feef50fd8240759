package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/service/spend"
	"github.com/paddock-app/paddock/internal/store"
)

const periodHelp = `A date is a day (2026-11-30, today, yesterday), a month (2026-11), a year, a time (2026-11-30T17:00:00+01:00)
or an age (30d, 12h). It is UTC unless it has an offset. Both ends are included, so --until runs to the end
of its day or month. A session belongs to the moment when it was created.`

func newListCommand(opts *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List sessions, newest first",
		Long:    "List sessions, newest first. The table is a digest; --json and --csv have all that an audit asks for.\n\n" + periodHelp,
		Example: "  paddock sessions list --repo acme/widgets --since 2026-11 --until 2026-11 --csv\n  paddock sessions list --since yesterday --until yesterday --decisions",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	scope, format := addPeriodFlags(cmd), addFormatFlags(cmd)
	repos := flags.StringSlice("repo", nil, "take only the sessions of this `owner/name`; it may be repeated")
	decisions := flags.Bool("decisions", false, "print the sessions' decision logs instead, as JSON lines")
	limit := flags.Uint("limit", 0, "the most sessions to list (default 1000, or all with a filter, --csv or --decisions)")
	cmd.MarkFlagsMutuallyExclusive("decisions", "csv")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		selected := operator.Selection{Limit: 1000}
		if flags.Changed("limit") {
			selected.Limit = *limit
		} else if slices.ContainsFunc([]string{"repo", "since", "until", "csv", "decisions"}, flags.Changed) {
			selected.Limit = math.MaxUint
		}
		if flags.Changed("repo") && len(*repos) == 0 {
			return errors.New("--repo is empty; write it like acme/widgets")
		}
		if selected.Scope, err = scope(); err != nil {
			return err
		}
		selected.AllRepos = len(*repos) == 0
		return withConsole(cmd, opts, func(console operator.Console) (err error) {
			if selected.Repos, err = console.FindRepos(cmd.Context(), *repos); err != nil {
				return err
			}
			if *decisions {
				return console.Decisions(cmd.Context(), selected)
			}
			return console.List(cmd.Context(), selected, format())
		})
	}
	return cmd
}

func newSpendCommand(opts *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "spend",
		Short:   "Total what sessions cost, and the pull requests that came of them",
		Long:    "Total what sessions cost, and the pull requests that came of them.\n\n" + periodHelp,
		Example: "  paddock spend --since 2026-11 --until 2026-11 --by repo,role",
		Args:    cobra.NoArgs,
	}
	scope, format := addPeriodFlags(cmd), addFormatFlags(cmd)
	words := cmd.Flags().StringSlice("by", []string{string(store.ByRepo)}, "total by any of `repo,role,sender,model,day`")
	completeFlag(cmd, "by", completeChoice(store.Dimensions()...))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		by, err := spend.ParseDimensions(*words)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		within, err := scope()
		if err != nil {
			return err
		}
		return withConsole(cmd, opts, func(console operator.Console) error { return console.Spend(cmd.Context(), within, by, format()) })
	}
	return cmd
}
