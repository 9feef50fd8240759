package publish

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

func TestConclusion(t *testing.T) {
	for outcome, want := range map[roles.Outcome]string{
		roles.PROpened: "success success", roles.PRUpdated: "success success", roles.Approved: "success success", roles.Done: "success success",
		roles.ChangesRequested: "failure neutral", roles.Failed: "failure neutral", roles.NeedsHuman: "action_required neutral",
		roles.TimedOut: "timed_out neutral", roles.Cancelled: "cancelled neutral", "": "failure neutral", "unheard-of": "failure neutral",
	} {
		if got := conclusion(outcome, true) + " " + conclusion(outcome, false); got != want {
			t.Errorf("%q: got %q on a head and elsewhere, want %q", outcome, got, want)
		}
	}
}

// bundled is a session on issue 1 whose agent has finished with a change.
func bundled(change func(*record.Session)) *record.Session {
	s := &record.Session{ID: "s", Run: record.Run{Outcome: roles.Done, Work: record.Work{State: record.Bundled}}}
	s.Subject.Number = 1
	s.Role = roles.Role{Name: "fix", Permissions: tokens.Permissions{tokens.Contents: tokens.Write}, Next: map[roles.Outcome]string{
		roles.PROpened: "review", roles.NeedsHuman: "page", roles.ChangesRequested: "mend",
	}}
	change(s)
	return s
}

func awaitApproval(s *record.Session) {
	s.Role.Publish, s.Outputs.Preview.Head, s.Outcome = roles.OnApproval, "head", roles.NeedsHuman
}

func TestWhatASessionMayDoAndOffers(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*record.Session)
		contents tokens.Level
		buttons  string
	}{
		"work to push":                {func(*record.Session) {}, tokens.Write, ""},
		"pushed already":              {func(s *record.Session) { s.Outputs.Push.Commit = "head" }, tokens.Read, ""},
		"cancelled":                   {func(s *record.Session) { s.CancelReason = "enough" }, tokens.Read, ""},
		"held back":                   {func(s *record.Session) { s.Run.Work.Held = make([]workspace.Finding, 1) }, tokens.Read, ""},
		"awaiting approval":           {awaitApproval, tokens.Read, "publish"},
		"with nothing to show for it": {func(s *record.Session) { s.Role.Publish = roles.OnApproval }, tokens.Read, ""},
		"a host was refused":          {func(s *record.Session) { s.Run.Grantable = []string{"a.example"} }, tokens.Write, "allow-and-rerun"},
	} {
		s, offered := bundled(c.change), ""
		for _, button := range buttons(s) {
			offered += button.Identifier
		}
		if got := permissions(s)[tokens.Contents]; got != c.contents || offered != c.buttons {
			t.Errorf("%s: got contents: %s and the buttons %q", name, got, offered)
		}
	}
}

func TestHandOffs(t *testing.T) {
	opened := func(s *record.Session) {
		s.Outcome, s.Outputs.Pull.ID, s.Outputs.Push.Commit = roles.PROpened, 2, "head"
	}
	for name, c := range map[string]struct {
		change func(*record.Session)
		want   string
	}{
		"on the new pull request":                    {opened, "review #2"},
		"and by a label":                             {func(s *record.Session) { opened(s); s.Run.Tools.HandOff = "page" }, "review #2, page #2"},
		"to the same role once":                      {func(s *record.Session) { opened(s); s.Run.Tools.HandOff = "review" }, "review #2"},
		"on the subject":                             {func(s *record.Session) { s.Outcome = roles.ChangesRequested }, "mend #1"},
		"not on a fork":                              {func(s *record.Session) { s.Outcome, s.Run.Checkout.Fork = roles.ChangesRequested, true }, ""},
		"not before an approval":                     {awaitApproval, ""},
		"not by a label while the work is only kept": {func(s *record.Session) { s.Outcome, s.Run.Tools.HandOff = roles.Failed, "page" }, ""},
		"not after a cancel":                         {func(s *record.Session) { s.Outcome, s.Run.Tools.HandOff = roles.Cancelled, "page" }, ""},
		"not again after a restore":                  {func(s *record.Session) { opened(s); s.Outputs.Recalled = roles.PROpened }, ""},
		"not for an outcome with none":               {func(s *record.Session) { s.Outcome = roles.Failed }, ""},
	} {
		var got []string
		for _, next := range handOffs(bundled(c.change)) {
			got = append(got, fmt.Sprintf("%s #%d", next.Role, next.Subject.Number))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
