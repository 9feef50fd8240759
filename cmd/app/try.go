package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/internal/cli/try"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// The statuses of a session that did not succeed, beside those that exec has.
const (
	statusFailed      = 1
	statusNeedsPerson = 2
	statusInterrupted = 130
)

type tryFlags struct {
	dir, repo, prompt string
	files             []string
	keep              bool
}

func newTryCommand(opts *options) *cobra.Command {
	var flags tryFlags
	cmd := &cobra.Command{
		Use:   "try ROLE --prompt TEXT",
		Short: "Run a whole session on a copy of a local checkout, with no GitHub",
		Long: `Run a whole session on a copy of a local checkout, with no GitHub, and print its report and its diff.

The copy has uncommitted and untracked files too, unless they are ignored. The checkout is never changed.
With no operator's file, the stock roles run with the model's key from the environment.

The exit status is 0 if the session succeeded, 1 if it failed, 2 if it needs a person, 124 if the
role's timeout passed, 125 if Paddock could not run it, and 130 if it was interrupted.`,
		Example: `  paddock try developer --prompt "Fix the failing test" >../try.patch && git apply ../try.patch`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stops := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
			if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
				stops = append(stops, syscall.SIGHUP)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), stops...)
			defer stop()
			// A reader that leaves must not end Paddock before it has tidied up.
			brokenPipes := make(chan os.Signal, 1)
			signal.Notify(brokenPipes, syscall.SIGPIPE)
			defer signal.Stop(brokenPipes)

			if err := errors.Join(oneArgument(cmd, args), local.BypassProxy()); err != nil {
				return &exitError{statusOwnFailure, err}
			}
			trial, err := planTrial(ctx, opts, flags, args[0])
			var outcome roles.Outcome
			if err == nil {
				trial.Out, trial.Progress = cmd.OutOrStdout(), cmd.ErrOrStderr()
				outcome, err = trial.Run(ctx)
			}
			return tryStatus(outcome, err, ctx.Err() != nil)
		},
	}
	cmd.Flags().StringVar(&flags.prompt, "prompt", "", "the `text` of the issue that the role works on")
	cmd.Flags().StringVar(&flags.dir, "dir", ".", "any `directory` of the checkout")
	cmd.Flags().StringArrayVar(&flags.files, "with", nil, "lay this `file` over the operator's in place of the checkout's own; may be repeated")
	cmd.Flags().BoolVar(&flags.keep, "keep", false, "save the session, with its transcript and its logs")
	addRepoFlag(cmd, &flags.repo)
	cmd.ValidArgsFunction = completeRole(opts)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return &exitError{statusOwnFailure, err} })
	return cmd
}

func planTrial(ctx context.Context, opts *options, flags tryFlags, name string) (trial try.Trial, err error) {
	trial = try.Trial{Repo: cmp.Or(flags.repo, try.DefaultRepo), Prompt: flags.prompt, Keep: flags.keep}
	if trial.Checkout, err = try.OpenCheckout(ctx, flags.dir); err != nil {
		return trial, err
	}
	if trial.Config, err = loadForTrial(ctx, opts, trial.Checkout, flags.repo); err != nil {
		return trial, err
	}
	if flags.repo == "" {
		trial.Config = trial.Config.For(trial.Repo)
	}
	set, err := layerRoles(trial.Config.Roles, trial.Checkout, flags)
	if err != nil {
		return trial, err
	}
	var found bool
	if trial.Role, found = set.Get(name); !found {
		return trial, set.Lacks(name)
	}
	return trial, nil
}

// loadForTrial returns the operator's file, or the defaults if none is named and none is at hand.
func loadForTrial(ctx context.Context, opts *options, checkout *try.Checkout, repo string) (*config.Config, error) {
	path := opts.configPath()
	if named := opts.config != "" || os.Getenv("PADDOCK_CONFIG") != ""; named {
		return loadFor(path, repo)
	}
	switch _, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist) && repo != "":
		return nil, errors.New("--repo chooses among the rules of an operator's file, and there is none; leave it out, or name one with --config")
	case errors.Is(err, fs.ErrNotExist):
		return try.DefaultConfig()
	case checkout.Tracks(ctx, path):
		return nil, fmt.Errorf("%s comes with the checkout, and as the operator's file it could turn the sandbox off; if you trust it, add --config %[1]s", path)
	}
	return loadFor(path, repo)
}

// layerRoles lays the files of --with over a set or, if there are none, the checkout's own.
func layerRoles(set *roles.Set, checkout *try.Checkout, flags tryFlags) (*roles.Set, error) {
	if len(flags.files) > 0 {
		return applyFiles(set, flags.files, flags.repo, nil)
	}
	own, err := checkout.RolesFile()
	if err != nil || own.Name == "" {
		return set, err
	}
	return set.Apply(own)
}

func tryStatus(outcome roles.Outcome, err error, interrupted bool) error {
	switch {
	case interrupted && outcome == "":
		return &exitError{statusInterrupted, errors.New("interrupted")}
	case err == nil && record.Succeeded(outcome):
		return nil
	case interrupted:
		return &exitError{statusInterrupted, err}
	case err != nil:
		return &exitError{statusOwnFailure, err}
	case outcome == roles.NeedsHuman || outcome == roles.ChangesRequested:
		return &exitError{status: statusNeedsPerson}
	case outcome == roles.TimedOut:
		return &exitError{status: statusTimedOut}
	default:
		return &exitError{status: statusFailed}
	}
}
