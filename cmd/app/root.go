package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// options holds the flags that every command takes.
type options struct {
	config string
}

// configPath returns the path of the operator's file.
func (o *options) configPath() string {
	return cmp.Or(o.config, os.Getenv("PADDOCK_CONFIG"), "paddock.yml")
}

// oneArgument shows how the command is written, which Cobra's own check does not.
func oneArgument(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("this command takes one argument: %s", cmd.UseLine())
	}
	return nil
}

func newRootCommand() *cobra.Command {
	opts := &options{}
	root := &cobra.Command{
		Use:           "paddock",
		Short:         "Run coding agents on GitHub issues, each in the sandbox that its role names",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&opts.config, "config", "", "the operator's `file` (default $PADDOCK_CONFIG, else ./paddock.yml)")
	root.AddCommand(
		newBackupCommand(opts),
		newCheckCommand(opts),
		newDemoCommand(),
		newDoctorCommand(opts),
		newExecCommand(opts),
		newExplainCommand(opts),
		newImportCommand(opts),
		newInventoryCommand(opts),
		newPauseCommand(opts),
		newReceiptCommand(opts),
		newResumeCommand(opts),
		newRunCommand(opts),
		newServeCommand(opts),
		newSessionsCommand(opts),
		newSetupCommand(opts),
		newSpendCommand(opts),
		newTryCommand(opts),
		newVersionCommand(),
	)
	return root
}
