package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/config"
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
		warnings, notes := cfg.Review()
		printProblems(stderr, "warning", warnings)
		printProblems(stderr, "note", notes)
		unready, _ := errors.AsType[roles.Problems](cfg.CheckServe())
		printProblems(stderr, "before paddock serve", unready)
		return nil
	}
	for _, path := range files {
		if set, err = applyFile(set, path); err != nil {
			return err
		}
		printValid(stdout, path, set)
		printProblems(stderr, "warning", cfg.ReviewLayer(set))
	}
	return nil
}

// applyFile lays an organisation's or a repository's file over a set.
func applyFile(set *roles.Set, path string) (*roles.Set, error) {
	file, err := config.ReadFile(path)
	if err != nil {
		return nil, err
	}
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

func printProblems(w io.Writer, label string, problems []roles.Problem) {
	for _, p := range problems {
		fmt.Fprintf(w, "%s: %s\n", label, p)
	}
}
