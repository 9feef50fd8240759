package prompt

import (
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// The most that is shown of the code that a thread is about.
const (
	hunkLines = 30
	lineBytes = 300
)

// Reviews is where the review of a session's pull request stands.
type Reviews struct {
	// Threads counts the unresolved ones. Unsure says that it counts the resolved ones too.
	Threads int
	Unsure  bool
	// MayReply says that the agent has the tool thread_reply.
	MayReply bool
	// Reviewed is the commit that the role last reviewed, if any, and Head the one that is checked out.
	// Rewritten says that the first is no longer in the history of the second.
	Reviewed, Head string
	Rewritten      bool
}

func (r Reviews) write(b *strings.Builder) {
	if r.Threads > 0 {
		fmt.Fprintf(b, "- The pull request's unresolved review threads are below, each with its place and code. There are %d", r.Threads)
		if r.Unsure {
			b.WriteString(", though some may have been resolved: GitHub did not say")
		}
		b.WriteString(".\n")
	}
	if r.Threads > 0 && r.MayReply {
		b.WriteString("- Answer each thread that your task covers with the tool thread_reply. Set resolve only where your change does what it asks.\n")
	}
	switch {
	case r.Reviewed == "":
		return
	case r.Reviewed == r.Head:
		b.WriteString("- Your role has reviewed this very commit. Look at what people have said since.")
	case r.Rewritten:
		b.WriteString("- Your role has reviewed this pull request before, but its history has been rewritten since, so read the whole diff.")
	default:
		fmt.Fprintf(b, "- Your role has reviewed this pull request up to %s. Review what is new: `git diff %[1]s HEAD`.", line(r.Reviewed))
	}
	b.WriteString(" Check whether the earlier points were dealt with. Do not repeat one that has an unresolved thread; say in the review's body that it still stands.\n")
}

// hunkEnd returns the end of a diff's hunk, where GitHub has the line that a comment is on, as a code block.
func hunkEnd(hunk string) string {
	lines := strings.Split(newlines(hunk), "\n")
	lines = lines[max(0, len(lines)-hunkLines):]
	for i := range lines {
		lines[i] = markdown.Truncate(visible(lines[i]), lineBytes)
	}
	return fenced("diff", strings.Join(lines, "\n"))
}
