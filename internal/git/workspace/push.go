package workspace

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// ErrBranchMoved says that a branch has commits which a push would overwrite.
var ErrBranchMoved = errors.New("the branch has commits that the work does not include")

// resetError is [ErrBranchMoved] for a branch that has gone back.
type resetError struct{ tip string }

func (e *resetError) Error() string {
	return fmt.Sprintf("the branch was reset to %.12s, and the work would bring back the commits that were taken off it", e.tip)
}

func (*resetError) Is(target error) bool { return target == ErrBranchMoved }

// Push makes a branch on the remote hold the work. It is safe to repeat.
//
// It succeeds if the branch is absent, is between the start and the work, already includes the work, or is at
// exactly the start or the commit replace, which may be empty. Otherwise it returns [ErrBranchMoved],
// a [RefusedError] or [ErrUnavailable].
func (w *Work) Push(ctx context.Context, remote Remote, branch, replace string) error {
	if len(w.large) > 0 {
		return errors.New("the work has Git LFS pointers whose objects have not been uploaded")
	}
	return w.push(ctx, remote, branch, replace, nil)
}

// PushNew is [Work.Push] for a branch that probably does not exist. It looks at the branch only if creating it fails.
func (w *Work) PushNew(ctx context.Context, remote Remote, branch string) error {
	if len(w.large) > 0 || ValidateBranch(branch) != nil {
		return w.Push(ctx, remote, branch, "") // which says what is wrong
	}
	if err := w.swap(ctx, remote, branch, ""); err != nil {
		return w.push(ctx, remote, branch, "", err)
	}
	return nil
}

// push is given the error of an attempt to create the branch, if there was one.
func (w *Work) push(ctx context.Context, remote Remote, branch, replace string, lastErr error) error {
	var lastTip string
	for range 3 {
		tip, err := w.mirror.FetchBranch(ctx, remote, branch)
		if err != nil && !errors.Is(err, ErrNoSuchRef) {
			return err
		}
		if lastErr != nil && tip == lastTip {
			return lastErr // the push did not fail because of a race
		}
		if needed, err := w.needsPush(ctx, remote, tip, replace); err != nil {
			return err
		} else if !needed {
			return nil
		}
		if lastErr = w.swap(ctx, remote, branch, tip); lastErr == nil {
			return nil
		}
		lastTip = tip
	}
	return fmt.Errorf("%w: the branch keeps changing", ErrUnavailable)
}

// needsPush decides what to do about a branch at tip, which is empty if there is no branch.
func (w *Work) needsPush(ctx context.Context, remote Remote, tip, replace string) (bool, error) {
	// The check allowed the work to replace the start, if it does not descend from it.
	if tip == "" || tip == w.Head || tip == replace || tip == w.rules.Start {
		return tip != w.Head, nil
	}
	// A branch that has the start and more does not include work that went back from the start.
	wentBack, err := w.quarantine.isAncestor(ctx, w.Head, w.rules.Start)
	if err != nil {
		return false, err
	}
	if included, err := w.quarantine.isAncestor(ctx, w.Head, tip); err != nil {
		return false, err
	} else if included && !wentBack {
		return false, w.adoptMerge(ctx, remote, tip)
	}
	// Somebody has taken commits off the branch, which the work would bring back.
	if reset, err := w.quarantine.isAncestor(ctx, tip, w.rules.Start); err != nil {
		return false, err
	} else if reset {
		return false, &resetError{tip}
	}
	if behind, err := w.quarantine.isAncestor(ctx, tip, w.Head); err != nil {
		return false, err
	} else if behind {
		return true, nil
	}
	return false, fmt.Errorf("%w: it is at %.12s", ErrBranchMoved, tip)
}

var (
	rejection = regexp.MustCompile(`\[remote rejected\] \((.*)\)`)
	// transient matches the reasons that a server gives for its own failures.
	transient = regexp.MustCompile(`(?i)^failure$|^failed|internal server error|cannot lock ref|timed? ?out`)
	// lasting matches what is no such failure, whatever the reason beside it.
	lasting = regexp.MustCompile(`exists; cannot create|(refname|directory file) conflict|refusing to allow`)
)

// swap moves the branch to the work's head if, and only if, it is still at expected.
func (w *Work) swap(ctx context.Context, remote Remote, branch, expected string) error {
	ref := "refs/heads/" + branch
	stdout, stderr, err := remote.runGit(ctx, w.quarantine.repository, "push", "--porcelain",
		"--force-with-lease="+ref+":"+expected, "--", remote.URL, w.Head+":"+ref)
	match := rejection.FindStringSubmatch(stdout)
	if err == nil || match == nil {
		return err
	}
	words := []string{match[1]}
	for line := range strings.Lines(stderr) {
		if said, ok := strings.CutPrefix(line, "remote:"); ok && strings.TrimSpace(said) != "" {
			words = append(words, strings.TrimSpace(said))
		}
	}
	if transient.MatchString(match[1]) && !lasting.MatchString(stdout+stderr) {
		return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(words, "\n"))
	}
	return &RefusedError{Message: strings.Join(words, "\n")}
}
