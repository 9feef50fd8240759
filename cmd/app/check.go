package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

func newCheckCommand(opts *options) *cobra.Command {
	var repo string
	cmd := &cobra.Command{
		Use:   "check [FILE]...",
		Short: "Validate the operator's file, or a repository's FILE against it",
		Long: `Validate the operator's file, or a repository's FILE against it.

Several files are laid over one another in order: give the organisation's, then the repository's.`,
		RunE: func(cmd *cobra.Command, files []string) error {
			err := check(cmd.OutOrStdout(), cmd.ErrOrStderr(), opts.configPath(), repo, files)
			if problems, ok := errors.AsType[roles.Problems](err); ok {
				// With no prefix, editors can follow each file:line.
				fmt.Fprintln(cmd.ErrOrStderr(), problems)
				return &exitError{status: 1}
			}
			return err
		},
	}
	addRepoFlag(cmd, &repo)
	return cmd
}

func check(stdout, stderr io.Writer, configPath, repo string, files []string) error {
	cfg, err := loadFor(configPath, repo)
	if err != nil {
		return err
	}
	set := cfg.Roles
	if len(files) == 0 || len(files) == 1 && sameFile(files[0], configPath) {
		printValid(stdout, configPath, set)
		printSchedules(stdout, set, repo)
		warnings, notes := cfg.Review()
		printProblems(stderr, "warning", warnings)
		printProblems(stderr, "note", notes)
		unready, _ := errors.AsType[roles.Problems](cfg.CheckServe())
		printProblems(stderr, "before paddock serve", unready)
		return nil
	}
	set, err = applyFiles(set, files, repo, func(path string, set *roles.Set) {
		printValid(stdout, path, set)
		printProblems(stderr, "warning", cfg.ReviewLayer(set))
	})
	if err != nil {
		return err
	}
	printSchedules(stdout, set, repo)
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func printValid(w io.Writer, path string, set *roles.Set) {
	var names []string
	for _, role := range set.All() {
		names = append(names, fmt.Sprintf("%s (%s)", role.Name, role.Sandbox.Mode))
	}
	if names == nil {
		fmt.Fprintf(w, "%s is valid, and has no roles\n", path)
		return
	}
	fmt.Fprintf(w, "%s is valid. Roles: %s\n", path, strings.Join(names, ", "))
}

func printSchedules(w io.Writer, set *roles.Set, repo string) {
	for _, role := range set.All() {
		if s := role.Schedule; s.Cron != "" && (repo == "" || s.Covers(repo)) {
			fmt.Fprintf(w, "%s has the schedule %s, and runs next on %s\n", role.Name, s, report.NextRuns(s.Upcoming(time.Now())))
		}
	}
}

func printProblems(w io.Writer, label string, problems []roles.Problem) {
	for _, p := range problems {
		fmt.Fprintf(w, "%s: %s\n", label, p)
	}
}
