package workspace

import (
	"context"
	_ "embed" // for bundle.sh
	"errors"
	"fmt"
	"io"
)

// MaxBundleBytes bounds a bundle, and a pack that a sandbox pushes.
const MaxBundleBytes = 100 << 20

var (
	// ErrNoChange says that the workspace holds exactly the files that it started with.
	ErrNoChange = errors.New("nothing was changed")
	// ErrTooLarge says that the work is past [MaxBundleBytes].
	ErrTooLarge = fmt.Errorf("the work is larger than %d MiB: keep build output and other large files out of it with .gitignore", MaxBundleBytes>>20)
)

//go:embed bundle.sh
var bundleScript string

// exitNoChange is how bundle.sh says [ErrNoChange].
const exitNoChange = 42

// RunFunc runs a command in a sandbox and returns its exit status. That must be able to write to the
// clone and to $TMPDIR, and to read [Mirror.Objects]. The commands need a POSIX shell, the usual file
// utilities and git.
type RunFunc func(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int, err error)

// Leftovers is the commit that takes whatever the agent left uncommitted.
type Leftovers struct {
	Message     string
	Name, Email string
}

// Bundle writes the work in c to w as a git bundle, or returns [ErrNoChange] or [ErrTooLarge]. run must
// use a fresh sandbox that has no network.
//
// The bundle's last commit holds the working tree as it stands, less ignored files, and descends
// from c.Start: the agent's commits are kept if they do, and are otherwise replaced by one. Reading
// the bundle needs c.Start and nothing else. Of c, Base, BaseCommit and Origin are unused.
func (m *Mirror) Bundle(ctx context.Context, c Clone, leftovers Leftovers, run RunFunc, w io.Writer) error {
	if err := c.validate(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	bundle := &cappedWriter{to: w, room: MaxBundleBytes}
	var diagnostics tail
	command := m.viewCommand(c, bundleScript, c.Start, c.Branch, leftovers.Name, leftovers.Email, leftovers.Message)
	code, err := run(ctx, command, stopOnError{bundle, stop}, &diagnostics)
	switch {
	case bundle.err != nil:
		return bundle.err
	case err != nil:
		return fmt.Errorf("bundle the work: %w", err)
	case code == exitNoChange:
		return ErrNoChange
	case code != 0:
		return fmt.Errorf("bundle the work: exit status %d: %s", code, diagnostics.String())
	}
	return nil
}
