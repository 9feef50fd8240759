package record

import (
	"testing"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

func TestRepliesWaitForTheWorkAndResolveOnlyWithIt(t *testing.T) {
	for name, c := range map[string]struct {
		outcome        roles.Outcome
		work           WorkState
		pushedTo       int64
		sent, resolves bool
	}{
		"pushed":                  {roles.PRUpdated, Bundled, 2, true, true},
		"pushed, and unsure":      {roles.NeedsHuman, Bundled, 2, true, false},
		"in another pull request": {roles.PROpened, Bundled, 3, true, false},
		"no change":               {roles.Done, Unchanged, 0, true, false},
		"waits for approval":      {roles.NeedsHuman, Bundled, 0, false, false},
		"failed":                  {roles.Failed, Unchanged, 0, false, false},
		"cancelled":               {roles.Cancelled, Unchanged, 0, false, false},
	} {
		s := &Session{Outcome: c.outcome, Run: Run{Work: Work{State: c.work}, Tools: Tools{Replies: []Reply{{Thread: 1, Resolve: true}}}}}
		s.Subject = webhook.Subject{Number: 2, Pull: true}
		if c.pushedTo != 0 {
			s.Outputs.Push.Commit, s.Outputs.Pull.ID = "head", c.pushedTo
		}
		if sent := s.nextReply() != nil; sent != c.sent || s.MayResolve() != c.resolves {
			t.Errorf("%s: sent is %v, and resolved %v", name, sent, s.MayResolve())
		}
	}
}
