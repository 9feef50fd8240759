package publish

import (
	"cmp"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// handOffs returns a trigger for the role that follows the session's outcome, and for the one that
// its agent chose with a label. They are about the pull request that got its work, if there is one.
func (p *publication) handOffs() []store.Waiting {
	// A change to a fork's code could not be pushed, so asking for one ends the chain.
	if p.Outcome == roles.Cancelled || AwaitsApproval(&p.Session) || p.Outcome == roles.ChangesRequested && p.Run.Place.Fork {
		return nil
	}
	subject := p.Subject
	if pull := int(p.Outputs.Pull.ID); pull != 0 && pull != subject.Number {
		subject = webhook.Subject{
			Number: pull, Pull: true, Title: report.PullTitle(p.report()),
			Author: p.Run.Bot.Name, AsOf: time.Now(), HeadSHA: p.Outputs.Push.Commit,
		}
	}
	trigger := p.Follow("handoff-"+p.ID+"-"+string(p.Outcome), subject)
	trigger.Feedback = []store.Feedback{{
		About:  "what the " + p.Role.Name + " role said when it finished as " + string(p.Outcome),
		Author: p.Run.Bot.Name,
		Text:   cmp.Or(p.Run.Tools.Review, p.Run.Agent.Summary, p.Run.Cause),
	}}
	var handOffs []store.Waiting
	for _, next := range slices.Compact([]string{p.Role.Next[p.Outcome], p.Run.Tools.HandOff}) {
		if next != "" {
			handOffs = append(handOffs, store.Waiting{Trigger: trigger, Role: next})
		}
	}
	return handOffs
}
