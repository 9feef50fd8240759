// Package workspace carries commits between a git remote and a session.
//
// A [Mirror] holds one repository's objects. A session works in a [Clone] that is lent its own history, and
// from the moment the agent starts, git on the host never opens that clone: a sandbox reports what
// it holds, and from that [Mirror.Collect] decides what the work is and writes a bundle.
// [Mirror.Check] reads a bundle as untrusted bytes, in a quarantine, and returns the [Work] that can
// be pushed. A [PushGuard] applies the same rules to a sandbox's own pushes.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/tail"
)

// repository is the path of a git directory that only Paddock writes to.
type repository string

// git prepares a command that reads no configuration but the repository's, runs no hook, asks no
// question and never discards an object.
func (r repository) git(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{
		"-c", "core.hooksPath=" + os.DevNull,
		"-c", "gc.auto=0",
		"-c", "maintenance.auto=false",
	}, args)...)
	cmd.Dir = string(r)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + os.DevNull,
		"LC_ALL=C",
		"GIT_DIR=" + string(r),
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_ATTR_NOSYSTEM=1",
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ALLOW_PROTOCOL=https:http",
	}
	// Git hands its work to helper processes, which must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// output runs git and returns its standard output without the last newline.
func (r repository) output(ctx context.Context, args ...string) (string, error) {
	out, _, err := run(ctx, r.git(ctx, args...))
	return out, err
}

// feed is output for a command that takes input.
func (r repository) feed(ctx context.Context, input string, args ...string) (string, error) {
	cmd := r.git(ctx, args...)
	cmd.Stdin = strings.NewReader(input)
	out, _, err := run(ctx, cmd)
	return out, err
}

// treeOf returns the id of a commit's tree.
func (r repository) treeOf(ctx context.Context, commit string) (string, error) {
	return r.output(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// isAncestor reports whether the commit newer is, or descends from, the commit older.
func (r repository) isAncestor(ctx context.Context, older, newer string) (bool, error) {
	_, err := r.output(ctx, "merge-base", "--is-ancestor", older, newer)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// createRepository lays out an empty git directory, with the given object directory as its alternate.
// It is several times quicker than "git init" and copies no template.
func createRepository(dir, alternate string, files map[string]string) (repository, error) {
	for _, sub := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags", "refs/remotes/origin", "hooks", "info"} {
		if err := os.MkdirAll(dir+"/"+sub, 0o755); err != nil {
			return "", err
		}
	}
	files["objects/info/alternates"] = alternate + "\n"
	for name, content := range files {
		if err := os.WriteFile(dir+"/"+name, []byte(content), 0o644); err != nil {
			return "", err
		}
	}
	return repository(dir), nil
}

// gitError is a git command that ran and failed.
type gitError struct {
	code   int
	stderr string
}

func (e *gitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git exited with status %d", e.code)
	}
	return "git: " + e.stderr
}

func exitedWith(err error, code int) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.code == code
}

// run waits for cmd. Standard output is returned unless cmd already sends it somewhere.
func run(ctx context.Context, cmd *exec.Cmd) (stdout, stderr string, err error) {
	var out bytes.Buffer
	var diagnostics tail.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &out
	}
	cmd.Stderr = &diagnostics
	err = cmd.Run()
	stdout, stderr = strings.TrimSuffix(out.String(), "\n"), diagnostics.String()

	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("git is not on PATH: install git 2.31 or later")
	case exited:
		err = &gitError{code: exit.ExitCode(), stderr: stderr}
	}
	return stdout, stderr, err
}

var (
	objectID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	// badBranch matches the names that git-check-ref-format(1) refuses.
	badBranch = regexp.MustCompile(`^$|^[-./]|^@$|^HEAD$|[./]$|\.lock(/|$)|\.\.|/\.|//|@\{|[\x00-\x20\x7f~^:?*\[\\]`)
)

func validateCommit(id string) error {
	if !objectID.MatchString(id) {
		return fmt.Errorf("%q is not a full commit id", id)
	}
	return nil
}

// ValidateBranch returns an error for a name that cannot be fetched or pushed as a branch.
func ValidateBranch(name string) error {
	if badBranch.MatchString(name) {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	return nil
}
