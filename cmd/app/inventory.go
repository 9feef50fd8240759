package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/inventory"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/text/listing"
)

type inventoryFlags struct {
	format listing.Format
	with   string
	broken bool
}

func newInventoryCommand(opts *options) *cobra.Command {
	var flags inventoryFlags
	cmd := &cobra.Command{
		Use:   "inventory",
		Short: "List every role in every repository, with what it can reach",
		Long: `List every role in every repository that is served, as the committed files resolve it.

It only reads GitHub, and needs neither the service nor its store. So --config may name a proposed
operator's file, to see what a reload would break. The table is a digest; --json and --csv have everything.

The exit status is 1 if something could not be read or, with --broken, if anything is listed.`,
		Example: "  paddock inventory --csv >roles.csv\n  paddock inventory --config proposed.yml --broken",
		Args:    cobra.NoArgs,
	}
	format := addFormatFlags(cmd)
	cmd.Flags().StringVar(&flags.with, "with", "", "use this `file` in place of the organisation's")
	cmd.Flags().BoolVar(&flags.broken, "broken", false, "list only broken files and roles that cannot run, and read no workflows")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.format = format()
		return runInventory(cmd, opts.configPath(), flags)
	}
	return cmd
}

func runInventory(cmd *cobra.Command, configPath string, flags inventoryFlags) error {
	// The token reads every repository, so it is revoked after an interrupt too, and when a reader leaves.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	cfg, err := config.Load(configPath)
	if err != nil {
		return err
	}
	if cfg.GitHub.AppID == 0 {
		return fmt.Errorf(`%s names no App, or a variable for it is unset; "paddock check" says which`, configPath)
	}
	client, err := github.Open(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	out := listing.New(cmd.OutOrStdout(), flags.format, inventory.Columns(flags.format))
	run := inventory.Inventory{Config: cfg, GitHub: client, SkipCI: flags.broken, Progress: cmd.ErrOrStderr(), Write: func(row inventory.Row) error {
		if flags.broken && row.Error == "" {
			return nil
		}
		return out.Write(row)
	}}
	if flags.with != "" {
		if run.Organisation, err = config.ReadFile(flags.with); err != nil {
			return err
		}
	}
	totals, err := run.Run(ctx)
	if err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	cmd.PrintErrf("roles: %d; repositories: %d, with a broken file or a role that cannot run: %d; left out as not enrolled: %d\n",
		totals.Roles, totals.Served, totals.Broken, totals.Unenrolled)
	switch {
	case totals.Unread > 0:
		return errors.New("the inventory is incomplete; each row's error says what could not be read")
	case flags.broken && totals.Broken > 0:
		return &exitError{status: 1}
	default:
		return nil
	}
}
