package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// The statuses that are not the command's own. They are those of env(1) and timeout(1).
const (
	statusTimedOut   = 124
	statusOwnFailure = 125
	statusNotFound   = 127
)

type execFlags struct {
	role, dir, report, repo string
}

func newExecCommand(opts *options) *cobra.Command {
	var flags execFlags
	cmd := &cobra.Command{
		Use:   "exec --role ROLE [flags] -- COMMAND [ARG...]",
		Short: "Run one command in a role's sandbox, with no GitHub",
		Long: `Run one command in a role's sandbox, with no GitHub.

The exit status is the command's, or 124 if the role's timeout passed,
125 if Paddock itself failed, and 127 if there is no such command.`,
		Example: "  paddock exec --role fixer --report report.json -- go test ./...",
		RunE: func(cmd *cobra.Command, args []string) error {
			debug.SetGCPercent(400) // The heap stays small, and a short run then needs no collection.
			result, err := runExec(cmd.Context(), opts.configPath(), flags, args)
			return execStatus(result, err)
		},
	}
	cmd.Flags().StringVar(&flags.role, "role", "", "the `role` whose sandbox to use")
	cmd.Flags().StringVar(&flags.dir, "dir", ".", "the workspace `directory`")
	cmd.Flags().StringVar(&flags.report, "report", "", "write the posture, probes and decisions to `file` as JSON")
	addRepoFlag(cmd, &flags.repo)
	completeFlag(cmd, "role", completeRole(opts))
	cmd.Flags().SetInterspersed(false)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return &exitError{statusOwnFailure, err} })
	return cmd
}

func runExec(ctx context.Context, configPath string, flags execFlags, args []string) (result runner.Result, err error) {
	if flags.role == "" || len(args) == 0 {
		return result, errors.New("exec needs a role and a command, as in: paddock exec --role fixer -- make test")
	}
	ctx = zerolog.New(zerolog.ConsoleWriter{Out: os.Stderr, NoColor: true}).Level(zerolog.WarnLevel).WithContext(ctx)
	cfg, err := loadFor(configPath, flags.repo)
	if err != nil {
		return result, err
	}
	if forbidden, found := cfg.Roles.Forbids(flags.role); found {
		return result, errors.New(forbidden.Reason())
	}
	role, ok := cfg.Roles.Get(flags.role)
	if !ok {
		return result, fmt.Errorf("%s has no role %q; paddock check lists its roles", configPath, flags.role)
	}
	dir, err := filepath.Abs(flags.dir)
	if err != nil {
		return result, err
	}
	if flags.report != "" {
		report, openErr := openExecReport(flags.report)
		if openErr != nil {
			return result, openErr
		}
		defer func() { err = errors.Join(err, report.write(result)) }()
	}

	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	// A reader that leaves must end the command, and not Paddock before it has tidied up.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	return runner.New(runner.SettingsFrom(cfg)).Run(ctx, runner.Job{Role: role, Workspace: runner.Workspace{Dir: dir}},
		sandbox.Cmd{Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals})
}

func execStatus(result runner.Result, err error) error {
	if errors.Is(err, syscall.EPIPE) {
		err = nil // The command has met the broken pipe too.
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return &exitError{statusNotFound, err}
	case err != nil:
		return &exitError{statusOwnFailure, err}
	case result.TimedOut:
		return &exitError{statusTimedOut, errors.New("the command was stopped at the role's timeout")}
	case result.Exit.Code == 0:
		return nil
	case result.Exit.OutOfMemory:
		return &exitError{result.Exit.Code, errors.New("the sandbox ran out of memory; raise the role's sandbox.limits.memory")}
	default:
		return &exitError{status: result.Exit.Code}
	}
}
