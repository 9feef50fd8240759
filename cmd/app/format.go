package main

import (
	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/text/listing"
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
