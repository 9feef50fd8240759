package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

// Finish is the tool done.
func (t *Toolbox) Finish(_ context.Context, result mcp.Result) (string, error) {
	return t.exclusively(func() (string, error) {
		err := errors.Join(required("summary", result.Summary, maxText),
			within("pr_title", result.PullTitle, maxTitle), within("pr_body", result.PullBody, maxText))
		if err != nil {
			return "", err
		}
		if said := roles.Outcome(result.Outcome); isVerdict(said) && t.verdict != "" && said != t.verdict {
			return "", fmt.Errorf("your review's verdict is %s; submit another review to change it", t.verdict)
		}
		t.result = result
		return "Noted. Stop now, unless you have something left to do.", nil
	})
}

func isVerdict(outcome roles.Outcome) bool {
	return outcome == roles.Approved || outcome == roles.ChangesRequested
}

// Conclude writes what the agent said through its tools into a run that has its outcome. An agent that
// failed or was stopped keeps that outcome whatever it said, hands nothing off and leaves its mail unread.
func (t *Toolbox) Conclude(run *store.Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	run.Agent.Summary = cmp.Or(t.clean(t.result.Summary), run.Agent.Summary)
	run.Tools = store.Tools{Review: t.review, PullTitle: t.clean(t.result.PullTitle), PullBody: t.clean(t.result.PullBody)}
	if run.Outcome != roles.Done {
		return
	}
	switch said := roles.Outcome(t.result.Outcome); said {
	case roles.Failed:
		run.Outcome, run.Cause = said, "the agent said that it failed"
		return
	case roles.NeedsHuman:
		run.Outcome, run.Cause = said, "the agent asked for a person"
	default:
		run.Outcome = cmp.Or(t.verdict, said, roles.Done)
	}
	run.Tools.HandOff = t.handOff
	if !run.Place.Fork {
		run.Tools.MailRead = t.mail
	}
}
