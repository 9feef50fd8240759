package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/internal/text/period"
	"github.com/paddock-app/paddock/roles"
)

// addFormatFlags adds --json and --csv, and returns what tells which was given.
func addFormatFlags(cmd *cobra.Command) func() listing.Format {
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	asCSV := cmd.Flags().Bool("csv", false, "print CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return func() listing.Format {
		switch {
		case *asJSON:
			return listing.JSON
		case *asCSV:
			return listing.CSV
		default:
			return listing.Table
		}
	}
}

// addPeriodFlags adds --since and --until, and returns what reads them as a scope with every repository.
func addPeriodFlags(cmd *cobra.Command) func() (store.Scope, error) {
	since := cmd.Flags().String("since", "", "take sessions from the start of this `date`, UTC")
	until := cmd.Flags().String("until", "", "take sessions up to the end of this `date`, UTC")
	return func() (store.Scope, error) {
		first, last, err := period.Parse(*since, *until, time.Now())
		return store.Scope{AllRepos: true, Since: first, Until: last}, err
	}
}

// repoFlag is "owner/name", or empty. It is tidied, since a stray space or .git would match none of the operator's rules.
type repoFlag string

func (r *repoFlag) String() string { return string(*r) }
func (*repoFlag) Type() string     { return "string" }

func (r *repoFlag) Set(typed string) (err error) {
	if typed != "" {
		typed, err = roles.ParseRepository(typed)
	}
	*r = repoFlag(typed)
	return err
}

func addRepoFlag(cmd *cobra.Command, repo *string) {
	cmd.Flags().Var((*repoFlag)(repo), "repo", "apply the operator's rules for the repository `owner/name`")
}
