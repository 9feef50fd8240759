package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/sandbox"
)

func TestTaintAndMailStayWithAnIssueAndItsPullRequests(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		const issue, pull, unrelated = 1, 2, 3
		ctx := t.Context()
		on := func(number int) *Lease {
			lease, err := s.claim(ctx, ask(t, s, 101, number, sandbox.None), record.Running)
			must(t, err)
			return lease
		}
		sender := on(issue)
		_, err := s.db.ExecContext(ctx, `UPDATE sessions SET opened = $1`, pull)
		must(t, err)
		must(t, sender.Taint(ctx))
		must(t, sender.Taint(ctx))
		role := sender.Session.Role.Name
		for i := range maxUnread {
			must(t, sender.SendMail(ctx, role, ReachIssue, fmt.Sprint(i), "confined"))
		}
		if err := sender.SendMail(ctx, role, ReachIssue, "one more", "confined"); !errors.Is(err, ErrMailboxFull) {
			t.Errorf("got %v for one too many", err)
		}
		other := on(unrelated)
		must(t, other.SendMail(ctx, role, ReachRepository, "", "for all"))

		for lease, related := range map[*Lease]bool{sender: true, on(pull): true, other: false} {
			number := lease.Session.Subject.Number
			mail, err := lease.Mail(ctx)
			must(t, err)
			tainted, err := other.Tainted(ctx, number)
			must(t, err)
			if want := map[bool]int{true: maxUnread + 1, false: 1}[related]; len(mail) != want || tainted != related {
				t.Errorf("#%d has %d messages, and its taint is %t", number, len(mail), tainted)
			}
		}
	})
}
