package workspace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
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

// LeftBehind reports whether a finding of [Mirror.Collect] is about something that the bundle lacks.
func (f Finding) LeftBehind() bool {
	return f.Kind == Oversized || f.Kind == Unpublishable || f.Kind == Malformed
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

// tidy drops repeated findings, and bounds their number and their paths.
func tidy(findings []Finding) []Finding {
	var kept []Finding
	for i, f := range findings {
		f.Path = shorten(f.Path)
		if slices.Contains(kept, f) {
			continue
		}
		if left := len(findings) - i; len(kept) == maxFindings-1 && left > 1 {
			return append(kept, Finding{Kind: f.Kind, Detail: fmt.Sprintf("there are up to %d more findings", left)})
		}
		kept = append(kept, f)
	}
	return kept
}

// shorten bounds a name that the agent chose. It cuts at a slash, so as to leave no part of a word,
// which may be a secret.
func shorten(name string) string {
	const maxBytes = 300
	if len(name) > maxBytes {
		name = name[:strings.LastIndexByte(name[:maxBytes], '/')+1] + "…"
	}
	return strings.ToValidUTF8(name, "?")
}

func redactFindings(findings []Finding, secrets *secret.Set) {
	for i := range findings {
		f := &findings[i]
		f.Path, f.Detail = secrets.Redact(f.Path), secrets.Redact(f.Detail)
	}
}

func held(kind Kind, format string, args ...any) error {
	return &HeldError{Findings: []Finding{{Kind: kind, Detail: fmt.Sprintf(format, args...)}}}
}

func isMalformed(err error) bool {
	refusal, ok := errors.AsType[*HeldError](err)
	return ok && refusal.Findings[0].Kind == Malformed
}
