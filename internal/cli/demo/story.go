package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/cli/operator"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/internal/text/terminal"
)

// story tells a terminal what happens on the stage.
type story struct {
	out   io.Writer
	stage *stage
	plan  plan
}

func (s story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

func (s story) begin(number int) {
	if s.plan.Model == nil {
		s.say("GitHub and the agent are stand-ins: a local server and fixed scripts. The rest is the real Paddock.")
	} else {
		s.say("GitHub is a stand-in, a local server. The rest is real: %s calls %s with your %s.", s.plan.Agent, s.plan.Model.Host, s.plan.Model.Credential)
	}
	s.section(fmt.Sprintf("Issue %s#%d: %s", repoName, number, issueTitle), fmt.Sprint("/issues/", number), markdown.Plain(issueBody))
	s.say("\nA maintainer labels it %s, which starts the role %s in mode %s.\n", label, role, s.plan.Mode)
}

func (s story) ended(session record.Session) {
	if slices.ContainsFunc(session.Run.Told, func(m record.Message) bool { return m.Member }) {
		s.say("The agent hears that in another turn, before anything is published.\n")
	}
	s.say("   %-9s on #%d: %s", session.Role.Name, session.Subject.Number, session.Outcome)
}

// results shows whatever came back, be it a success or not, and ends with the first session's check run.
func (s story) results(number int, first record.Session) {
	repo := s.stage.Repo
	s.verification(first.Run.Verification)
	s.comments(repo.Issue(number))
	for _, pull := range repo.Pulls() {
		s.section(fmt.Sprintf("Pull request #%d: %s", pull.Number, pull.Title), fmt.Sprint("/pull/", pull.Number),
			fmt.Sprintf("%s into %s\n\n%s", pull.Head, pull.Base, repo.Git("diff", pull.Base+"..."+pull.HeadSHA)))
		s.comments(pull.Issue)
		for _, review := range pull.Reviews {
			parts := []string{markdown.Plain(review.Body)}
			for _, remark := range review.Comments {
				parts = append(parts, fmt.Sprintf("%s:%d: %s", remark.Path, remark.Line, markdown.Plain(remark.Body)))
			}
			s.section(fmt.Sprintf("Review of #%d at %.7s", pull.Number, review.Commit), "", strings.Join(parts, "\n"))
		}
	}
	if check, ok := checkOf(repo, first); ok {
		s.section(fmt.Sprintf("Check run %s: %s", check.Name, check.Conclusion), fmt.Sprint("/runs/", check.ID), markdown.Plain(check.Summary))
	}
	if len(first.Run.Forbidden) > 0 {
		s.section("What the check run advises", "", markdown.Plain(strings.TrimPrefix(report.Advice(report.Describe(&first, "")), "### Advice")))
	}
}

// receipt verifies a session's as a stranger would, and shows what it says.
func (s story) receipt(ctx context.Context, session record.Session) error {
	var envelope, pem bytes.Buffer
	db := s.stage.Store
	err := errors.Join(operator.Console{Store: db, Out: &envelope}.Receipt(ctx, session.ID), operator.Console{Store: db, Out: &pem}.ReceiptKey(ctx, false))
	if err != nil {
		return err
	}
	keys, err := receipt.ParseKeys(pem.Bytes())
	if err != nil {
		return err
	}
	verified, err := receipt.Verify(ctx, envelope.Bytes(), keys)
	if err != nil {
		return fmt.Errorf("the receipt is not valid: %w", err)
	}
	s.section("Its receipt, as paddock receipt verify reads it", "", report.VerifiedReceipt(verified))
	return verified.Covers(session.Outputs.HeadCheck.Commit)
}

// verification shows each failure that went back to the agent.
func (s story) verification(v record.Verification) {
	for _, round := range v.Earlier {
		failed := round.Failed[0]
		s.section("Verification failed, and went back to the agent", "",
			fmt.Sprintf("The agent had finished, so Paddock ran this on a fresh checkout of its work:\n\n$ %s\n%s", failed.Text, failed.Output))
	}
	if len(v.Earlier) > 0 && v.Verdict == record.VerifyPassed {
		s.say("\n   The agent mended that in another turn, and verification passed.")
	}
}

func (s story) comments(on fakehub.Issue) {
	for _, c := range on.Comments {
		s.section(fmt.Sprintf("Comment on #%d by %s", on.Number, c.Author), "", markdown.Plain(c.Body))
	}
}

func (s story) end(worked bool) {
	s.say("")
	if worked {
		s.say("The issue became a pull request, with comments and check runs.")
	}
	if s.stage.pages == "" {
		s.say("Add --keep to read it in a browser, or choose another --mode or --agent.")
		return
	}
	s.say("Read it all at %s/%s until you press Ctrl-C.", s.stage.pages, repoName)
	s.say("The session pages are at %s/ (sign in as %s).", s.stage.sessions, maintainer)
	if worked {
		s.say("Two more sessions have begun there: one will wait for you to publish it, and the other runs for three minutes.")
	}
	s.say("The files stay in %s. Try: paddock sessions list --config %s", s.stage.Dir, s.stage.configPath())
}

// section prints a heading, the address of its page in the repository if that is served, and an indented body.
func (s story) section(heading, page, body string) {
	s.say("\n== %s", terminal.Safe(heading))
	if s.stage.pages != "" && page != "" {
		s.say("   %s/%s%s", s.stage.pages, repoName, page)
	}
	s.say("")
	for line := range strings.Lines(terminal.Safe(body)) {
		s.say("%s", strings.TrimRight("   "+line, " \n"))
	}
}
