package subject

import (
	"net/http"
	"os"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

func TestWhyUnwanted(t *testing.T) {
	labelled := record.Session{Request: record.Request{Trigger: record.Trigger{Labels: []string{"fix", "repair"}}}}
	reopened := labelled
	reopened.Outputs.Label.Digest = "removed"
	open := func(label string) State { return State{Open: true, Labels: []string{label}} }
	for name, c := range map[string]struct {
		state   State
		session record.Session
		want    string
	}{
		"one of its labels is on, in any case": {open("REPAIR"), labelled, ""},
		"none is":                              {open("bug"), labelled, "the label fix was removed"},
		"Paddock took them off itself":         {open("bug"), reopened, ""},
		"a comment started it":                 {open("bug"), record.Session{}, ""},
		"the issue is closed":                  {State{}, reopened, "the issue was closed"},
		"the issue is in another repository":   {State{Open: true, Moved: true}, reopened, "the issue was moved"},
	} {
		if got := c.state.WhyUnwanted(c.session.LiveTrigger()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestReadTellsAMovedIssueFromARenamedRepository(t *testing.T) {
	fake := hubtest.New(t)
	key, err := os.ReadFile(fake.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	client, err := github.New(github.Config{URL: fake.URL(), APIURL: fake.APIURL(), CAFile: fake.CAFile(), AppID: fakehub.AppID, PrivateKey: key})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	widgets, other := fake.CreateRepo("acme/widgets", fakehub.Files{"f": "x"}), fake.CreateRepo("acme/other", fakehub.Files{"f": "x"})
	widgets.OpenIssue("someone", "Title", "")
	other.MakePublic()
	other.OpenIssue("someone", "Moved", "")
	redirect := func(from, to string) {
		fake.Inject(fakehub.Fault{Path: from + "$", Status: http.StatusMovedPermanently, Header: http.Header{"Location": {fake.APIURL() + to}}})
	}
	redirect("/repos/acme/former", "/repos/acme/widgets")
	redirect("/repos/acme/former/issues/1", "/repos/acme/widgets/issues/1")
	redirect("/repos/acme/widgets/issues/2", "/repos/acme/other/issues/1")

	for name, c := range map[string]struct {
		repo        string
		number      int
		open, moved bool
	}{
		"an open issue":        {"widgets", 1, true, false},
		"a renamed repository": {"former", 1, true, false},
		"a transferred issue":  {"widgets", 2, true, true},
		"a deleted issue":      {"widgets", 3, false, false},
	} {
		repo := client.Repo(widgets.InstallationID(), webhook.Repo{ID: widgets.ID(), Owner: "acme", Name: c.repo}, github.ServicePermissions())
		if got, err := Read(t.Context(), repo, c.number); err != nil || got.Open != c.open || got.Moved != c.moved {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
