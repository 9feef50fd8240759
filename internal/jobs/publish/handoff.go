package publish

import (
	"cmp"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// handOffs returns a trigger for the role that follows the session's outcome, and for the one that
// its agent chose with a label. They are about the pull request that got its work, if there is one.
func handOffs(s *record.Session) []record.Waiting {
	// A change to a fork's code could not be pushed, so asking for one ends the chain.
	unfixable := s.Outcome == roles.ChangesRequested && s.Run.Checkout.Fork
	if s.Outcome == roles.Cancelled || s.AwaitsApproval() || s.Asks() || s.Outputs.Recalled != "" || unfixable {
		return nil
	}
	subject := s.Subject
	if pull := int(s.Outputs.Pull.ID); pull != 0 && pull != subject.Number {
		subject = webhook.Subject{
			Number: pull, Pull: true, Title: report.PullTitle(report.Describe(s, "")),
			Author: s.Run.Bot.Name, AsOf: time.Now(), HeadSHA: s.Outputs.Push.Commit,
		}
	}
	trigger := s.Follow("handoff-"+s.ID+"-"+string(s.Outcome), subject)
	trigger.Feedback = []record.Feedback{{
		About:  "what the " + s.Role.Name + " role said when it finished as " + string(s.Outcome),
		Author: s.Run.Bot.Name,
		Text:   cmp.Or(s.Run.Tools.Review, s.Run.Agent.Summary, s.Run.Cause),
	}}
	chosen := s.Run.Tools.HandOff
	if s.KeepsWork() || s.Unverified() { // The agent chose a role to go on from its work, which it took to be sound.
		chosen = ""
	}
	var handOffs []record.Waiting
	for _, next := range slices.Compact([]string{s.Role.Next[s.Outcome], chosen}) {
		if next != "" {
			handOffs = append(handOffs, record.Waiting{Trigger: trigger, Role: next})
		}
	}
	return handOffs
}

// mergeCheck returns an event that has the session's pull request checked for conflicts, since its base may
// have moved while the session ran.
func mergeCheck(s *record.Session) []webhook.Event {
	pull := cmp.Or(int(s.Outputs.Pull.ID), s.OwnPull())
	if pull == 0 || !slices.Contains(s.Role.Wake, roles.WakeOnConflict) || s.KeepsWork() || !record.Succeeded(s.Outcome) && s.Outputs.Push.Commit == "" {
		return nil
	}
	return []webhook.Event{{
		Delivery: "merge-check-" + s.ID, Kind: webhook.BranchPushed, Installation: s.Installation, Repo: s.Repo, Sender: s.Sender,
		Subject: webhook.Subject{Number: pull, Pull: true},
	}}
}
