package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
)

// CacheDir is where, from the top of a clone, its tools keep what they download. Every mode can
// write there, and nothing there is published.
const CacheDir = ".git/paddock/cache"

var (
	//go:embed complete.sh
	completeScript string
	//go:embed view.sh
	viewScript string
	//go:embed settle.sh
	settleScript string
	//go:embed move.sh
	moveScript string
	//go:embed revert.sh
	revertScript string
)

// How complete.sh says [ErrSubmodule] and [ErrNoLFS].
const (
	exitSubmodule = 43
	exitNoLFS     = 44
)

var (
	// ErrSubmodule says that the clone is usable, but lacks some or all of a submodule.
	ErrSubmodule = errors.New("a submodule could not be fetched")
	// ErrNoLFS says that the sandbox lacks a program that the repository needs.
	ErrNoLFS = errors.New("the repository has Git LFS files, and git-lfs is not installed; install it on Paddock's PATH, or in the role's image")
)

// Needs is what a commit asks for beyond its own files.
type Needs struct {
	Submodules bool `json:"submodules,omitempty"`
	LFS        bool `json:"lfs,omitempty"`
}

// String names what is needed, for people.
func (n Needs) String() string {
	switch {
	case n.Submodules && n.LFS:
		return "submodules and Git LFS files"
	case n.Submodules:
		return "submodules"
	case n.LFS:
		return "Git LFS files"
	default:
		return "nothing"
	}
}

func (r repository) needs(ctx context.Context, commit string) (Needs, error) {
	if err := validateCommit(commit); err != nil {
		return Needs{}, err
	}
	listing, err := r.output(ctx, "grep", "-z", "--files-with-matches", "-e", "^[^#]*filter=lfs", "-e", `\[submodule`,
		commit, "--", ":(glob)**/.gitattributes", ".gitmodules")
	if err != nil && !exitedWith(err, 1) { // 1: nothing matches
		return Needs{}, fmt.Errorf("look for submodules and Git LFS files: %w", err)
	}
	return Needs{Submodules: strings.Contains(listing, ":.gitmodules\x00"), LFS: strings.Contains(listing, ".gitattributes\x00")}, nil
}

// Complete fetches the submodules and Git LFS files of a clone in which nothing has run yet. It takes
// what it can from [CacheDir], and with refill leaves all that it fetched there. The sandbox of
// run must reach the remote.
func Complete(ctx context.Context, c Clone, refill bool, run RunFunc, log io.Writer) error {
	code, err := run(ctx, []string{"sh", "-c", completeScript, "complete", filepath.Join(c.inside(), CacheDir), strconv.FormatBool(refill)}, log, log)
	switch {
	case err != nil:
		return err
	case code == 0:
		return nil
	case code == exitSubmodule:
		return ErrSubmodule
	case code == exitNoLFS:
		return ErrNoLFS
	default:
		return fmt.Errorf("the repository's submodules or Git LFS files could not be fetched (exit status %d)", code)
	}
}

// Tip returns the commit of a clone in which nothing has run yet: that of its restored work, or else its start.
func (c Clone) Tip() string {
	const maxRefBytes = 64
	restored, _ := readInside(c.Dir, ".git/refs/heads/"+c.Branch, maxRefBytes) // The start is in packed-refs.
	return cmp.Or(strings.TrimSpace(restored), c.Start)
}

// Settle keeps what has been done to a clone since it was checked out at tip out of its work, and returns
// the first of the paths. A new file, and all that is ever put in a new directory, is ignored. A tracked
// file is left out unless it changes again.
func (m *Mirror) Settle(ctx context.Context, c Clone, tip string, run RunFunc) ([]string, error) {
	paths, err := listPaths(ctx, run, m.viewCommand(c, settleScript, c.Branch, tip))
	if err != nil {
		return nil, fmt.Errorf("tell what set-up left in the workspace: %w", err)
	}
	return paths, nil
}

// Rewritten returns the first of the tracked files that have changed since a clone was settled at its start.
// With putBack it also undoes those changes. It passes over files in Git LFS.
func (m *Mirror) Rewritten(ctx context.Context, c Clone, putBack bool, run RunFunc) ([]string, error) {
	paths, err := listPaths(ctx, run, m.viewCommand(c, revertScript, c.Start, strconv.FormatBool(putBack)))
	if err != nil {
		return nil, fmt.Errorf("tell which files have been changed: %w", err)
	}
	return paths, nil
}

// listPaths runs a command that prints a path on each line, and returns the first of them.
func listPaths(ctx context.Context, run RunFunc, command []string) ([]string, error) {
	const maxListingBytes = 4 << 10
	listing := &prefix{room: maxListingBytes}
	err := run.check(ctx, command, listing)
	lines := strings.Split(strings.ToValidUTF8(listing.wholeLines(), "?"), "\n")
	return lines[:len(lines)-1], err
}

// Move takes a clone that was adopted from a workspace at one commit to its own, and tells git where its
// files now are. It skips that if indexed says that git knows already.
func (m *Mirror) Move(ctx context.Context, c Clone, from string, indexed bool, run RunFunc) error {
	if indexed && from == c.Start {
		return nil
	}
	if err := run.check(ctx, m.viewCommand(c, moveScript, from, c.Start, strconv.FormatBool(indexed)), io.Discard); err != nil {
		return fmt.Errorf("move the prepared workspace to commit %.12s: %w", c.Start, err)
	}
	return nil
}

// viewCommand runs a script after view.sh, with args and then pathspecs that exclude the masked paths.
func (m *Mirror) viewCommand(c Clone, script string, args ...string) []string {
	command := append([]string{"sh", "-c", viewScript + script, "paddock", c.inside(), m.ObjectsOf(c), rand.Text()}, args...)
	for _, path := range c.masked() {
		command = append(command, ":(exclude,literal)"+path)
	}
	return command
}
