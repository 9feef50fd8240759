package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxProblems bounds what one file can put in a comment or a check run.
const maxProblems = 50

// Problem is a mistake in a file. Its strings are plain text that may repeat a little of the file.
type Problem struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Cause      string `json:"cause"`
	Suggestion string `json:"suggestion"`
}

// String returns "file:line: cause; suggestion".
func (p Problem) String() string {
	return fmt.Sprintf("%s: %s; %s", Origin{p.File, p.Line}, p.Cause, p.Suggestion)
}

// Problems is the error that a file with mistakes gives.
type Problems []Problem //nolint:errname // It is as often a plain list, of warnings.

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Err returns the first 50 problems in the order of their lines, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	ps = slices.Clone(ps)
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	seen := map[Problem]bool{} // A line under "stock" is read once for each role.
	ps = slices.DeleteFunc(ps, func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
	return ps[:min(len(ps), maxProblems)]
}
