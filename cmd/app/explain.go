package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/report"
)

// explainOptions say where a role is to be explained.
type explainOptions struct {
	repo, dir string
	files     []string
}

func newExplainCommand(opts *options) *cobra.Command {
	var asJSON bool
	var asked explainOptions
	cmd := &cobra.Command{
		Use:     "explain ROLE",
		Short:   "Show a role as resolved, where each value came from, and what its sandbox stops",
		Example: "  paddock explain fixer --with .github/paddock.yml",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			explanation, err := explain(cmd.Context(), opts.configPath(), asked, args[0])
			if err != nil {
				return err
			}
			if !asJSON {
				_, err = fmt.Fprint(cmd.OutOrStdout(), explanation)
				return err
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(explanation)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringArrayVar(&asked.files, "with", nil, "lay an organisation's or a repository's `file` over the operator's; may be repeated")
	cmd.Flags().StringVar(&asked.dir, "dir", "", "read the workflows of the checkout in `directory`, and not those of --repo on GitHub")
	cmd.ValidArgsFunction = completeRole(opts)
	addRepoFlag(cmd, &asked.repo)
	return cmd
}

func explain(ctx context.Context, configPath string, asked explainOptions, name string) (report.Explanation, error) {
	cfg, err := loadFor(configPath, asked.repo)
	if err != nil {
		return report.Explanation{}, err
	}
	set, err := applyFiles(cfg.Roles, asked.files, asked.repo, nil)
	if err != nil {
		return report.Explanation{}, err
	}
	role, ok := set.Get(name)
	if !ok {
		return report.Explanation{}, set.Lacks(name)
	}
	explanation := report.Explain(role, runner.New(runner.SettingsFrom(cfg)).Posture(role))
	if asked.repo == "" || role.Schedule.Covers(asked.repo) {
		explanation.NextRuns = role.Schedule.Upcoming(time.Now())
	}
	err = explainCI(ctx, &explanation, cfg, role, asked)
	return explanation, err
}
