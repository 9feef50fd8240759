package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// Finish is the tool done.
func (t *Toolbox) Finish(_ context.Context, result mcp.Result) (string, error) {
	return t.exclusively(func() (string, error) {
		err := errors.Join(required("summary", result.Summary, maxText),
			within("pr_title", result.PullTitle, maxTitle), within("pr_body", result.PullBody, maxText))
		if err != nil {
			return "", err
		}
		if said, verdict := roles.Outcome(result.Outcome), t.review.verdict; isVerdict(said) && verdict != "" && said != verdict {
			return "", fmt.Errorf("your review's verdict is %s; submit another review to change it", verdict)
		}
		result.PullTitle = cmp.Or(result.PullTitle, t.result.PullTitle)
		t.result = result
		return "Noted. Stop now, unless you have something left to do.", nil
	})
}

// Heard drops what the agent said of its work before a message reached it.
func (t *Toolbox) Heard() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.Summary, t.result.Outcome, t.question = "", "", ""
}

func isVerdict(outcome roles.Outcome) bool {
	return outcome == roles.Approved || outcome == roles.ChangesRequested
}

// Conclude adds to the end of a turn what the agent said through its tools. An agent that failed or was
// stopped keeps that outcome whatever it said, hands nothing off and leaves its mail unread.
func (t *Toolbox) Conclude(end record.TurnEnded) record.TurnEnded {
	t.mu.Lock()
	defer t.mu.Unlock()
	end.Agent.Summary = cmp.Or(t.clean(t.result.Summary), end.Agent.Summary)
	end.Tools = record.Tools{
		Review: t.review.text, PullTitle: t.clean(t.result.PullTitle), PullBody: t.clean(t.result.PullBody), Posts: t.outbox.unmade(),
		Verdict: t.review.verdict, Reviews: t.review.count, Opened: t.opened(), Replies: slices.Clone(t.replies),
	}
	if end.Outcome != roles.Done {
		return end
	}
	if t.question != "" {
		return t.withQuestion(end)
	}
	if end.Outcome, end.Cause = t.outcome(); end.Outcome == roles.Failed {
		return end
	}
	end.Tools.HandOff = t.handOff
	if !t.Session.Run.Checkout.Fork {
		end.Tools.MailRead = t.mail
	}
	return end
}

// outcome judges an agent that ended well by what it said, and by what its role had to do.
func (t *Toolbox) outcome() (outcome roles.Outcome, cause string) {
	switch said := roles.Outcome(t.result.Outcome); {
	case said == roles.Failed:
		return said, "the agent said that it failed"
	case said == roles.NeedsHuman:
		return said, "the agent asked for a person"
	case t.review.refusal != "":
		return roles.Failed, t.Secrets.Redact(t.review.refusal)
	case t.review.verdict != "":
		return t.review.verdict, ""
	case isVerdict(said) || !t.owesVerdict():
		return cmp.Or(said, roles.Done), ""
	case t.review.count > 0:
		return roles.NeedsHuman, "the agent's review neither approves nor requests changes"
	default:
		return roles.Failed, "the role had to review the pull request, and its agent gave no verdict"
	}
}

// owesVerdict holds for a role that can review a pull request and cannot change it.
func (t *Toolbox) owesVerdict() bool {
	role := t.Session.Role
	return t.Session.Subject.Pull && slices.Contains(role.Tools, string(record.ReviewPost)) && !role.Permissions.Allows(tokens.Contents, tokens.Write)
}

// Ask is the tool ask. The question is posted when the turn has ended, unless a message comes first.
func (t *Toolbox) Ask(_ context.Context, question string) (string, error) {
	return t.exclusively(func() (string, error) {
		if err := required("question", question, maxText); err != nil {
			return "", err
		}
		t.question = t.clean(question)
		return "End your turn now, and the question is posted. Your changes are kept and not published, and you go on when the answer comes.", nil
	})
}

// withQuestion ends a turn that is to wait for an answer.
func (t *Toolbox) withQuestion(end record.TurnEnded) record.TurnEnded {
	p := record.Post{Kind: record.QuestionPost, Number: t.Session.Subject.Number, Body: t.question}
	p.Key = t.key(p, t.Session.Run.Turns)
	end.Outcome, end.Cause = roles.NeedsHuman, "the agent asked a question; its changes are kept, and a reply continues the work"
	end.Tools.Question, end.Tools.Posts, end.Tools.HandOff = t.question, append(end.Tools.Posts, p), ""
	return end
}
