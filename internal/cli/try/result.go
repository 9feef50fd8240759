package try

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/internal/text/terminal"
)

// work is what a session changed.
type work struct {
	// patch is the path of the diff. It is empty if there is none.
	patch string
	// checked says that the diff has passed the check before a push.
	checked bool
	// largeFiles says that the diff has pointers in place of new Git LFS files.
	largeFiles bool
	// incomplete says that the session has work which the output will lack.
	incomplete bool
}

// collect writes the diff from start, which holds the checkout's files, to the session's work.
func (s *stage) collect(ctx context.Context, session *record.Session, start string) (w work, err error) {
	left := session.Run.Work
	head := s.Repo.Head(session.OwnBranch())
	if w.checked = !session.KeepsWork() || session.Previewed(); session.KeepsWork() && left.State == record.Bundled {
		if head, err = s.copy.unbundle(ctx, s.Store.Streams.Read(ctx, session.ID, record.BundleStream)); err != nil {
			return w, err
		}
	}
	if head != "" && head != start {
		w.patch = filepath.Join(s.Dir, "work.patch")
		if err := s.copy.writePatch(ctx, start, head, w.patch); err != nil {
			return w, err
		}
	}
	// An archive with no file is two empty blocks.
	first, err := s.Store.Streams.Chunk(ctx, session.ID, record.LFSStream, 0)
	w.largeFiles = len(first) > 0 && first[0] != 0
	w.incomplete = !w.checked || w.largeFiles || len(left.Omitted) > 0 || left.KeepsWorkspace()
	return w, err
}

// print writes the report and then the diff. A diff that has not passed the check is only named.
func (t Trial) print(session *record.Session, w work) error {
	described := report.Describe(session, "")
	described.Receipt = report.Receipt{} // Its key and its commit end with the trial.
	if preview := described.Work.Preview; preview != nil {
		preview.Patch, preview.Whole = "", true // All of it follows.
	}
	check := report.Check(described)
	text := section("Report", markdown.Plain(check.Summary+"\n\n"+check.Text))
	if described.PullTitle != "" {
		text += section("Pull request", described.PullTitle+"\n\n"+described.PullBody)
	}
	switch {
	case w.patch == "" && w.incomplete:
		text += section("No diff", "What the agent left is in the saved session.")
	case w.patch == "":
		text += section("No diff", "The session has no changes to publish.")
	case !w.checked:
		text += section("No diff", "These changes would not be pushed, so read them before you apply them:\n"+w.patch)
	case w.largeFiles:
		text += section("Diff", `It has only pointers to its Git LFS files. "paddock sessions export" gets those from the saved session.`)
	default:
		text += section("Diff", `To take it, give this output to "git apply" in `+t.Checkout.Top)
	}
	if _, err := io.WriteString(t.Out, text); err != nil || w.patch == "" || !w.checked {
		return err
	}
	patch, err := os.Open(w.patch)
	if err != nil {
		return err
	}
	return errors.Join(terminal.Copy(t.Out, patch), patch.Close())
}

// section starts each line with a bar, so that neither git nor patch(1) takes an agent's words for part of the diff.
func section(heading, body string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "== %s\n\n", heading)
	for line := range strings.Lines(terminal.Safe(strings.TrimSpace(body))) {
		fmt.Fprintln(&text, strings.TrimRight("| "+line, " \n"))
	}
	return text.String() + "\n"
}
