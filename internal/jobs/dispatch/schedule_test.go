package dispatch

import (
	"testing"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

func TestWhatAScheduleDoesWhenItsTimeComes(t *testing.T) {
	role := roles.Role{Name: "tidy"}
	ended := func(outcome roles.Outcome, changes ...func(*record.Session)) record.Session {
		s := record.Session{State: record.Finished, Outcome: outcome}
		s.Role, s.Carrier = role, record.OpenCarrier
		for _, change := range changes {
			change(&s)
		}
		return s
	}
	all := func(sessions ...record.Session) []record.Session { return sessions }
	other := func(s *record.Session) { s.Role.Name, s.Carrier = "reviewer", record.NoCarrier }
	nothing, opened, failed, asked := ended(roles.Done), ended(roles.PROpened), ended(roles.Failed), ended(roles.NeedsHuman)
	reported := ended(roles.Done, func(s *record.Session) { s.Run.Agent.Summary = "TestA is flaky. Nothing to do." })
	saidSo := ended(roles.Done, func(s *record.Session) { s.Run.Agent.Summary = "**Nothing to report.**\n" })
	running := ended("", other, func(s *record.Session) { s.State = record.Running })
	for name, c := range map[string]struct {
		past past
		want step
	}{
		"the first time":                 {past{gone: true}, startAfresh},
		"died before the session":        {past{open: true}, goOn},
		"died after the session":         {past{sessions: all(ended(roles.Done, func(s *record.Session) { s.Delivery = "now" }))}, alreadyRun},
		"found nothing":                  {past{sessions: all(nothing)}, goOn},
		"said that it found nothing":     {past{sessions: all(saidSo)}, goOn},
		"findings that a person closed":  {past{sessions: all(reported)}, startAfresh},
		"an open pull request":           {past{open: true, pullOpen: true, sessions: all(opened)}, goOn},
		"only the issue was closed":      {past{pullOpen: true, sessions: all(opened)}, goOn},
		"merged":                         {past{pullEnded: true, sessions: all(nothing, opened)}, startAfresh},
		"turned down":                    {past{open: true, pullEnded: true, sessions: all(opened)}, startAfresh},
		"the issue was deleted":          {past{gone: true, sessions: all(nothing)}, startAfresh},
		"under review":                   {past{open: true, pullOpen: true, sessions: all(running, opened)}, stillActive},
		"a question":                     {past{open: true, sessions: all(asked)}, awaitPerson},
		"answered, through another role": {past{open: true, sessions: all(ended(roles.Done, other), asked)}, goOn},
		"a question that was closed":     {past{sessions: all(asked)}, startAfresh},
		"two failures":                   {past{open: true, sessions: all(failed, failed, nothing, failed)}, goOn},
		"three failures":                 {past{open: true, sessions: all(failed, ended(roles.Done, other), ended(roles.TimedOut), failed)}, pause},
		"resumed by a success":           {past{open: true, sessions: all(reported, failed, failed, failed)}, goOn},
		"resumed by closing":             {past{sessions: all(failed, failed, failed)}, startAfresh},
		"resumed by a change":            {past{open: true, sessions: all(ended(roles.Failed, func(s *record.Session) { s.Role.Prompt = "old" }), failed, failed)}, goOn},
	} {
		if got := c.past.next(role, "now"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
