package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func TestHugeIssueBodyIsCutAndTheAgentIsTold(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "roles:\n" + role("read", withTools+"cat; tool issue_view", "tools: [issue_view]")})
	w.openLabelled("read")
	deliveries := w.hub.Deliveries()
	labelled := string(deliveries[len(deliveries)-1].Body)
	body := strings.Replace(labelled, "Please mend it.", strings.Repeat("word ", 5_000_000), 1)
	w.hub.PauseDeliveries() // GitHub's own delivery must not come too.
	url := w.serve()
	mac := hmac.New(sha256.New, []byte(w.hub.WebhookSecret()))
	mac.Write([]byte(body))
	status, _ := w.exchange(http.MethodPost, url+"/webhook", body, http.Header{
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
		"X-Github-Event":      {"issues"}, "X-Github-Delivery": {"huge"}, "Content-Type": {"application/json"},
	})
	equal(t, "status", status, http.StatusAccepted)
	equal(t, "notes, in the prompt and from the tool", strings.Count(w.transcript(1), "cut: this text had 25000000 bytes"), 2)
}

func TestLongConversationGivesTheAgentTheNewest(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "roles:\n" + role("read", "cat") +
		role("look", withTools+`tool issue_view '{"number":1}'; tool pr_view '{"part":"reviews"}'`, "tools: [issue_view, pr_view, label]")})
	w.hub.EditApp(func(app *fakehub.App) { // Thousands of deliveries would only take time.
		app.Events = slices.DeleteFunc(app.Events, func(event string) bool { return strings.HasSuffix(event, "_comment") })
	})
	number := w.repo.OpenIssue(writer, "Busy", "")
	for i := 1; i <= 2000; i++ {
		w.repo.Comment(writer, number, fmt.Sprintf("Comment %d.", i))
	}
	pull := w.openPull(nil)
	remarks := make([]fakehub.ReviewComment, 250)
	for i := range remarks {
		remarks[i] = fakehub.ReviewComment{Path: "a.txt", Line: 1, Body: fmt.Sprintf("Remark %d.", i+1)}
	}
	w.repo.Review(writer, pull, "COMMENT", "Many things.", remarks...)
	// The session's own comment would change the count at some moment of the reading.
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/issues/1/comments$", Status: http.StatusForbidden})
	w.serve()

	w.repo.Label(writer, number, "read")
	prompt := w.transcript(1)
	quoted := strings.Count(prompt, `part="comment"`)
	contains(t, prompt, "Comment 2000.", fmt.Sprintf("Comment %d.", 2001-quoted), fmt.Sprintf("lack of room: %d. The issue has 2000 in all", 2000-quoted))
	equal(t, "their order is kept", strings.Index(prompt, "Comment 1999.") < strings.Index(prompt, "Comment 2000."), true)

	w.repo.Label(writer, pull, "look")
	contains(t, w.transcript(2), "comments: 2000, shown newest first", "Comment 2000.", "reviews: 1", "Many things.",
		"comments on lines: 250, shown newest first", "Remark 250.")
}
