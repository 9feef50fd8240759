package session

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

func TestPushThatCanNeverWorkIsFoundBeforehand(t *testing.T) {
	hub := hubtest.New(t)
	key, err := os.ReadFile(hub.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	client, err := github.New(github.Config{URL: hub.URL(), APIURL: hub.APIURL(), CAFile: hub.CAFile(), AppID: fakehub.AppID, PrivateKey: key})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	const own = "paddock/fix/issue-1"
	for i, c := range []struct {
		branch, existing, withdrawn string
		ruleset                     fakehub.Ruleset
		archived, merged            bool
		want                        string
	}{
		{ruleset: fakehub.Ruleset{Rules: []string{"required_signatures", "pull_request"}, NamePattern: "^paddock/"}, existing: own + "0"},
		{ruleset: fakehub.Ruleset{Rules: []string{"creation"}, Bypass: true}},
		{ruleset: fakehub.Ruleset{Rules: []string{"creation"}}, want: "the rule creation of ruleset"},
		{ruleset: fakehub.Ruleset{NamePattern: "^feature/"}, want: "branch_name_pattern"},
		{ruleset: fakehub.Ruleset{Rules: []string{"update"}}, existing: own, want: "the rule update"},
		{ruleset: fakehub.Ruleset{Rules: []string{"non_fast_forward"}}, existing: own, merged: true, want: "delete that branch"},
		{existing: "paddock", want: "beside the branch paddock;"},
		{existing: "paddock/fix", want: "beside the branch paddock/fix;"},
		{existing: own + "/more", want: "beside the branch " + own + "/more"},
		{branch: "paddock/a.lock/issue-1", want: "not a valid branch name"},
		{archived: true, want: "archived"},
		{withdrawn: "contents", want: "contents: write"},
		{withdrawn: "pull_requests", want: "pull_requests: write"},
	} {
		owner := fmt.Sprint("owner", i)
		repo := hub.CreateRepo(owner+"/widgets", fakehub.Files{"f": "x"})
		checkout := record.Checkout{Branch: own, Base: "main", Start: repo.Head("main")}
		repo.AddRuleset(c.ruleset)
		if c.branch != "" {
			checkout.Branch = c.branch
		}
		if c.existing != "" {
			if head := repo.Commit("someone", c.existing, "Change", fakehub.Files{"g": "x"}); c.merged {
				checkout.Merged = head
			}
		}
		if c.archived {
			repo.Archive()
		}
		if c.withdrawn != "" {
			hub.Grant(owner, c.withdrawn, fakehub.Read)
		}
		access := client.Repo(repo.InstallationID(), webhook.Repo{ID: repo.ID(), Owner: owner, Name: "widgets"}, github.ServicePermissions())
		err := checkPushable(t.Context(), access, checkout)
		if (err == nil) != (c.want == "") || err != nil && (record.Classify(err) != record.Permanent || !strings.Contains(record.Explain(err), c.want)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
