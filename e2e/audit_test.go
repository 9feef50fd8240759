package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func (w *world) objects(args ...string) (rows []map[string]any) {
	w.tb.Helper()
	w.must(json.Unmarshal([]byte(w.mustPaddock(append(args, "--json")...)), &rows))
	return rows
}

func TestAuditAndSpend(t *testing.T) {
	const title = `=HYPERLINK("https://stranger.example")`
	w := start(t, noStock+fixer(`git ls-remote origin >refs.txt; git ls-remote https://unlisted.invalid/x || true`))
	for i := range 2 {
		w.repo.Label(writer, w.repo.OpenIssue(writer, title, "Please mend it."), "fix")
		w.finished(i + 1)
	}
	merged, closed := w.repo.Pulls()[0], w.repo.Pulls()[1]
	commit := w.repo.Head(merged.Head)
	w.repo.Merge(admin, merged.Number)
	w.repo.Close(admin, closed.Number)
	w.waitIdle()

	equal(t, "spend", fmt.Sprint(w.objects("spend", "--by", "Sender, repo", "--since", "1d")),
		"[map[cost_per_merged_usd:0 cost_unknown:false cost_usd:0 pulls_merged:1 pulls_opened:2 repo:acme/widgets sender:writer sessions:2 tokens:0]]")
	equal(t, "spend before", len(w.objects("spend", "--until", "2020")), 0)
	contains(t, w.refused("spend", "--by", "team"), `cannot total by "team"`)

	rows := w.objects("sessions", "list", "--repo", "ACME/Widgets.git", "--until", "today")
	if len(rows) != 2 {
		t.Fatalf("got %v, want two sessions", rows)
	}
	for field, want := range map[string]any{
		"sender": writer, "agent": "command", "pull_request": merged.Number, "commit": commit, "merged_by": admin,
		"hosts": []string{w.hubHost()}, "refused_hosts": "[unlisted.invalid]", "title": title,
	} {
		equal(t, field, fmt.Sprint(rows[1][field]), fmt.Sprint(want))
	}
	equal(t, "the closed one", fmt.Sprint(rows[0]["merged"]), "false")
	equal(t, "another repository", len(w.objects("sessions", "list", "--repo", "acme/other")), 0)
	equal(t, "with a limit", len(w.objects("sessions", "list", "--since", "1d", "--limit", "1")), 1)
	contains(t, w.refused("sessions", "list", "--repo", "widgets"), "write it like acme/widgets")

	contains(t, w.refused("sessions", "list", "--repo", ""), "--repo is empty")

	sheet, err := csv.NewReader(strings.NewReader(w.mustPaddock("sessions", "list", "--csv"))).ReadAll()
	w.must(err)
	equal(t, "columns", len(sheet[0]), len(rows[0]))
	for i, name := range sheet[0] {
		if _, ok := rows[0][name]; !ok || name == "title" && sheet[1][i] != "'"+title {
			t.Errorf("the column %s has %q", name, sheet[1][i])
		}
	}

	refusals := map[string]int{}
	for line := range strings.Lines(w.mustPaddock("sessions", "list", "--decisions")) {
		var decision struct{ Session, Sender, Target string }
		w.must(json.Unmarshal([]byte(line), &decision))
		if decision.Target == "unlisted.invalid:443" && decision.Sender == writer {
			refusals[decision.Session]++
		}
	}
	equal(t, "sessions with the refusal in their log", len(refusals), 2)
}
