package workspace

import (
	"errors"
	"fmt"
	"strings"
)

// Kind is a reason to hold work back.
type Kind string

// The kinds of finding.
const (
	// ProtectedPath is a change to agent, shell, editor or git configuration.
	ProtectedPath Kind = "protected-path"
	// SecretInFile, SecretInPath and SecretInCommit are real secrets, by where they were found.
	SecretInFile   Kind = "secret-in-file"
	SecretInPath   Kind = "secret-in-path"
	SecretInCommit Kind = "secret-in-commit"
	// Malformed is a bundle or pack that git does not accept, or that is incomplete.
	Malformed Kind = "malformed"
	// Oversized is work past one of the limits on size.
	Oversized Kind = "oversized"
	// MissingObject is a Git LFS pointer whose object would not be on the server.
	MissingObject Kind = "missing-object"
	// NotFastForward is work that does not build on the commit that it must build on.
	NotFastForward Kind = "not-fast-forward"
	// Unfinished is a merge, a rebase or the like that was left half done, or a conflict that was not resolved.
	Unfinished Kind = "unfinished"
	// OtherWork is a branch, a stash or a worktree with changes that the work lacks.
	OtherWork Kind = "other-work"
	// Unpublishable is a path that a commit cannot hold, or that could not be read.
	Unpublishable Kind = "unpublishable"
)

// Finding is one reason why work cannot be pushed. Its strings are plain text, may come from the
// agent, and hold no secret.
type Finding struct {
	Kind Kind `json:"kind"`
	// Commit and Path say where, when that is known.
	Commit string `json:"commit,omitempty"`
	Path   string `json:"path,omitempty"`
	// Detail says what was found. It completes a sentence that starts with Path, if there is one.
	Detail string `json:"detail"`
}

// String returns the finding as one line.
func (f Finding) String() string {
	text := f.Detail
	if f.Path != "" {
		text = fmt.Sprintf("%q %s", f.Path, text)
	}
	if f.Commit != "" {
		text += fmt.Sprintf(" (commit %.12s)", f.Commit)
	}
	return text
}

// HeldError says that work was checked and must not be pushed.
type HeldError struct {
	// Findings has at least one entry and at most fifty.
	Findings []Finding
}

const maxFindings = 50

func (e *HeldError) Error() string {
	lines := make([]string, len(e.Findings))
	for i, finding := range e.Findings {
		lines[i] = finding.String()
	}
	return "the work was held back: " + strings.Join(lines, "; ")
}

func held(kind Kind, format string, args ...any) error {
	return &HeldError{Findings: []Finding{{Kind: kind, Detail: fmt.Sprintf(format, args...)}}}
}

func isMalformed(err error) bool {
	refusal, ok := errors.AsType[*HeldError](err)
	return ok && refusal.Findings[0].Kind == Malformed
}
