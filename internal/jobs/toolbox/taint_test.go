package toolbox

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// shelf holds taints and mail as the store would for a session on issue 1.
type shelf struct {
	tainted map[int]bool
	mail    []store.Letter
	settled store.Reach
}

func (s *shelf) Taint(context.Context) error                    { s.tainted[1] = true; return nil }
func (s *shelf) Tainted(_ context.Context, n int) (bool, error) { return s.tainted[n], nil }
func (s *shelf) Mail(context.Context) ([]store.Letter, error)   { return s.mail, nil }

func (s *shelf) SendMail(context.Context, string, store.Reach, string, string) error { return nil }

func (s *shelf) SetReach(_ context.Context, _ string, reach store.Reach) error {
	s.settled = reach
	return nil
}

func TestWhatTaints(t *testing.T) {
	hub := hubtest.New(t)
	repo := hub.CreateRepo("acme/app", fakehub.Files{"a": "\n"})
	repo.AddUser("ann", fakehub.Write)
	own, members, strangers := repo.OpenIssue("ann", "Own", ""), repo.OpenIssue("ann", "Other", ""), repo.OpenIssue("eve", "Hers", "")
	commented, visited, agents := repo.OpenIssue("ann", "Busy", ""), repo.OpenIssue("ann", "Visited", ""), repo.OpenIssue(fakehub.BotLogin, "Later", "")
	repo.Comment("eve", commented, "Me too.")
	repo.Commit("ann", "topic", "Change", fakehub.Files{"b": "\n"})
	pull := repo.OpenPull("ann", fakehub.NewPull{Title: "Topic", Head: "topic"})
	repo.Review("eve", pull, "COMMENT", "Nice.")
	job := repo.RunCI("topic", fakehub.Job{Name: "test", Conclusion: "failure", Log: "no"})[0]
	fork := repo.Fork("eve")
	fork.Commit("eve", "idea", "Change", fakehub.Files{"c": "\n"})
	forked := repo.OpenPull("ann", fakehub.NewPull{Title: "Idea", Head: "idea", From: fork})

	key, err := os.ReadFile(hub.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	client, err := github.New(github.Config{URL: hub.URL(), APIURL: hub.APIURL(), CAFile: hub.CAFile(), AppID: fakehub.AppID, PrivateKey: key})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	ctx, s, permissions := t.Context(), &record.Session{Issue: own}, github.ServicePermissions()
	s.Subject.Number, s.Repo, permissions["actions"] = own, webhook.Repo{ID: repo.ID(), Owner: "acme", Name: "app"}, tokens.Read
	access := client.Repo(repo.InstallationID(), s.Repo, permissions)
	defer access.Close(ctx)
	open := func() (*Toolbox, *shelf) {
		kept := &shelf{tainted: map[int]bool{visited: true}}
		return New(Config{Session: s, Repo: access, Mailbox: kept, Taint: &Taint{Log: kept}, Secrets: secret.NewSet()}), kept
	}

	type call func(*Toolbox) (string, error)
	issue := func(n int) call { return func(b *Toolbox) (string, error) { return b.Issue(ctx, n, 1) } }
	part := func(n int, part string) call {
		return func(b *Toolbox) (string, error) { return b.Pull(ctx, n, part, 1) }
	}
	log := func(n int, job int64) call {
		return func(b *Toolbox) (string, error) { return b.JobLog(ctx, n, job, 9) }
	}
	for name, c := range map[string]struct {
		call
		want bool
	}{
		"a member's issue":                   {issue(members), false},
		"an outsider's issue":                {issue(strangers), true},
		"an outsider's comment":              {issue(commented), true},
		"an issue where agents were tainted": {issue(visited), true},
		"an issue that an agent opened":      {issue(agents), true},
		"a member's diff":                    {part(pull, "diff"), false},
		"an outsider's review":               {part(pull, "reviews"), true},
		"a fork's diff":                      {part(forked, "diff"), true},
		"the logs of a member's code":        {log(pull, 0), false},
		"one of those by its id":             {log(pull, job), false},
		"the log of nobody knows whose code": {log(0, job), true},
	} {
		tools, kept := open()
		if _, err := c.call(tools); err != nil || kept.tainted[own] != c.want {
			t.Errorf("%s: got %t, %v", name, kept.tainted[own], err)
		}
	}

	const deleted = 99
	for from, want := range map[int]store.Reach{
		members: store.ReachRepository, strangers: store.ReachIssue, commented: store.ReachIssue, pull: store.ReachIssue, deleted: store.ReachIssue,
	} {
		t.Run(fmt.Sprint("mail of unknown reach from #", from), func(t *testing.T) {
			tools, kept := open()
			kept.mail = []store.Letter{{ID: "m", Number: from, Issue: from, Reach: store.ReachUnknown, Body: "Old news."}}
			text, err := tools.MailPrompt(ctx)
			if err != nil || kept.settled != want || strings.Contains(text, "Old news.") != (want == store.ReachRepository) || kept.tainted[own] {
				t.Errorf("settled as %q with the taint %t, and shown as %q, %v", kept.settled, kept.tainted[own], text, err)
			}
		})
	}
}
