package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/store"
)

func TestIssueNumber(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{
		"42": 42, "#42": 42, "# 42": 42, "042": 42, "acme/app#42": 42,
		"https://github.com/acme/app/pull/42/files": 42, "github.com/acme/7/issues/42#issuecomment-9": 42,
		"0": 0, "-1": 0, "4 2": 0, "4.2": 0, "seven": 0, "99999999999": 0,
	} {
		if got := issueNumber(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestSearchTakesWhatPeoplePaste(t *testing.T) {
	t.Parallel()
	host := decision{Decision: policy.Decision{Action: policy.NetConnect, Target: "cdn.example:443", Reason: "it is not allowed"}}
	file := decision{Decision: policy.Decision{Action: policy.FSRead, Target: "src/main.go", Allowed: true}}
	for query, want := range map[string][2]bool{
		"": {true, true}, "refused": {true, false}, "denied cdn": {true, false}, "allowed": {false, true},
		"https://cdn.example/a/b.js?v=1": {true, false}, "https://me@cdn.example:443/": {true, false}, "cdn.example/a.js": {true, false},
		"`cdn.example`,": {true, false}, "https://other.example/": {}, "https://cdn.example:8443/": {},
		"src/main.go": {false, true}, "src/other.go": {}, "./x": {}, "probe": {},
	} {
		if got := [2]bool{host.matches(strings.Fields(query)), file.matches(strings.Fields(query))}; got != want {
			t.Errorf("%q finds the host and the file: %v, want %v", query, got, want)
		}
	}
}

func TestDiffHidesNothing(t *testing.T) {
	t.Parallel()
	page, err := readDiff(strings.NewReader(`diff --git a/a b/c.txt b/a b/c.txt
old mode 100644
new mode 100755
--- a/a b/c.txt
+++ b/a b/c.txt
@@ -7,2 +9,2 @@ func +1
 same
--- a line that looks like a header
+diff --git `+"\u202e\t\r"+`
\ No newline at end of file
diff --git "a/\303\251\n" "b/\303\251\n"
new file mode 120000
Binary files /dev/null and b/x differ
diff --git a/old b/newer
rename from old
rename to newer
@@ -0,0 +1 @@
+`+strings.Repeat("x", 3*maxDiffLine)), 1)
	var got []string
	for _, section := range page.Sections {
		got = append(got, fmt.Sprintf("%s (%s) +%d -%d", section.Name, section.Note, section.Added, section.Deleted))
		for _, line := range section.Lines {
			got = append(got, fmt.Sprintf("%s %d %d %s", line.Kind, line.Old, line.New, strings.ReplaceAll(line.Text, strings.Repeat("x", maxDiffLine-1), "x")))
		}
	}
	want := []string{
		"a b/c.txt (now of mode 100755 (executable)) +1 -1",
		"hunk 0 0 @@ -7,2 +9,2 @@ func +1", " 7 9  same", "deleted 8 0 --- a line that looks like a header",
		"added 0 10 +diff --git \\u202e\t\\r", `hunk 0 0 \ No newline at end of file`,
		`é\n (new symbolic link, binary, not shown) +0 -0`,
		"newer (renamed from old) +1 -0", "hunk 0 0 @@ -0,0 +1 @@", "added 0 1 +x [… the download has the rest of this line]",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil || !page.Clipped {
		t.Errorf("error %v, clipped %t (-want +got):\n%s", err, page.Clipped, diff)
	}
}

func TestDayChartLeavesGaps(t *testing.T) {
	t.Parallel()
	on := func(day string, sessions int) spendRow {
		return spendRow{Total: store.Total{Group: store.Group{Day: day}, Sessions: sessions}}
	}
	got := dayChart([]spendRow{on("2026-02-20", 4), on("2026-03-01", 1)}, bySessions).Columns
	want := []shape{
		{Label: "2026-02-20", Value: "4", X: "1.000%", Y: "24.0", Width: "8.000%", Height: "170.0"},
		{Label: "2026-03-01", Value: "1", X: "91.000%", Y: "151.5", Width: "8.000%", Height: "42.5"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTranscriptShowsAMessageAsItWasWritten(t *testing.T) {
	t.Parallel()
	found := newTranscript(agent.Command)
	for _, line := range []string{`[a failed verification, from paddock[bot]] "It said \"no\":\r\n\tFAIL\u202e"`, `[1, from 2] "a" and "b"`} {
		found.add([]byte(line))
	}
	want := []agent.Entry{
		{Kind: agent.EntryNote, Subject: "[a failed verification, from paddock[bot]]", Text: "It said \"no\":\n\tFAIL\\u202e"},
		{Kind: agent.EntryOutput, Text: `[1, from 2] "a" and "b"` + "\n"},
	}
	if diff := cmp.Diff(want, found.entries); diff != "" {
		t.Error(diff)
	}
}
