package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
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

func addRepoFlag(cmd *cobra.Command, repo *string) {
	cmd.Flags().StringVar(repo, "repo", "", "apply the operator's rules for the repository `owner/name`")
}

// loadFor returns the operator's file as it applies to a repository or, if that is empty, as it is.
func loadFor(configPath, repo string) (*config.Config, error) {
	cfg, err := config.Load(configPath)
	switch {
	case err != nil:
		return nil, err
	case repo == "":
		return cfg, nil
	case !roles.MatchRepository("*/*", repo):
		return nil, fmt.Errorf("--repo %s names no repository; write it like acme/widgets", repo)
	}
	if cfg = cfg.For(repo); cfg.Repository.Unenrolled {
		return nil, fmt.Errorf("%s is not enrolled, so no role runs there; see repositories in %s", repo, configPath)
	}
	return cfg, nil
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
	for i, path := range files {
		if set, err = applyFile(set, path, isShared(files, i, repo)); err != nil {
			return err
		}
		printValid(stdout, path, set)
		printProblems(stderr, "warning", cfg.ReviewLayer(set))
	}
	printSchedules(stdout, set, repo)
	return nil
}

// isShared reports whether one of the files to be laid over each other is an organisation's.
func isShared(files []string, i int, repo string) bool {
	return i < len(files)-1 || rolefiles.IsOrganisations(path.Base(repo))
}

// applyFile lays an organisation's or a repository's file over a set.
func applyFile(set *roles.Set, path string, shared bool) (*roles.Set, error) {
	file, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file.Shared = shared
	return set.Apply(file)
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
