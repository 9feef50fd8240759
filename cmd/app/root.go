package main

import (
	"cmp"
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
		newPauseCommand(opts),
		newResumeCommand(opts),
		newServeCommand(opts),
		newSessionsCommand(opts),
		newSetupCommand(opts),
		newVersionCommand(),
	)
	return root
}
