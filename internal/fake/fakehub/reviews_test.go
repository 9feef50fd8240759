package fakehub_test

import (
	"fmt"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func TestReviews(t *testing.T) {
	f := setUp(t)
	f.repo.Commit("alice", "work", "Work", fakehub.Files{"new": "x\n"})
	f.repo.OpenPull(fakehub.BotLogin, fakehub.NewPull{Title: "Own", Head: "work"})
	review := "POST " + repoPath + "/pulls/2/reviews"
	at := func(anchor string) string {
		return `{"event":"COMMENT","body":"b","comments":[{"path":"README.md","body":"c",` + anchor + `}]}`
	}
	f.expect(f.token, review, at(`"start_line":1,"line":3`), `"state":"COMMENTED"`)
	f.expect(f.token, review, at(`"line":4`), "422", "within one hunk")
	f.expect(f.token, review, at(`"line":3,"side":"LEFT"`), "422", "within one hunk")
	f.expect(f.token, review, at(`"start_line":3,"line":3`), "422", "must precede")
	f.expect(f.token, review, at(`"line":1},{"path":"docs/a b.md","body":"c","line":1`), "422", "within one hunk")
	f.expect(f.token, review, `{"event":"REQUEST_CHANGES"}`, "422", "Body is required")
	f.expect(f.token, review, `{"body":"b"}`, `"state":"PENDING"`)
	f.expect(f.token, "POST "+repoPath+"/pulls/3/reviews", `{"event":"APPROVE"}`, "422", "your own pull request")
	f.expect(f.token, review, `{"event":"APPROVE"}`, "422", "one pending review")
	f.expect(f.token, "POST "+repoPath+"/pulls/3/reviews", `{"event":"REQUEST_CHANGES","body":"b"}`, "422", "request changes on your own")
	f.expect(f.token, "POST "+repoPath+"/pulls/3/reviews", `{"event":"COMMENT","body":"b"}`, "200 OK")
	f.expect(f.token, "GET "+repoPath+"/pulls/2", "", `"review_comments":1`)
	equal(t, "reviews kept", len(f.repo.Pulls()[0].Reviews), 2)
}

func TestAnchorsAreThoseOfTheReviewedCommit(t *testing.T) {
	f := setUp(t)
	old := f.repo.Head("topic")
	latest := f.repo.Commit("alice", "topic", "More", fakehub.Files{"new": "x\n"})
	review := `{"event":"COMMENT","body":"b","commit_id":"%s","comments":[{"path":"new","line":1,"body":"c"}]}`
	f.expect(f.token, "POST "+repoPath+"/pulls/2/reviews", fmt.Sprintf(review, old), "422", "within one hunk")
	f.expect(f.token, "POST "+repoPath+"/pulls/2/reviews", fmt.Sprintf(review, latest), "200 OK")
}

func TestPeopleReview(t *testing.T) {
	f := setUp(t)
	f.repo.Review("bob", 2, "REQUEST_CHANGES", "Not yet", fakehub.ReviewComment{Path: "README.md", Line: 3, Body: "Why?"})
	equal(t, "deliveries", f.kinds(), []string{"pull_request_review.submitted", "pull_request_review_comment.created"})
	contains(t, "the review's delivery", string(f.hub.Deliveries()[2].Body), `"state":"changes_requested"`)
	f.delivered(`"body":"Why?"`, `"login":"bob"`)
	f.expect(f.token, "GET "+repoPath+"/pulls/2/reviews", "", `"state":"CHANGES_REQUESTED"`, `"submitted_at"`)
	f.expect(f.token, "GET "+repoPath+"/pulls/2/comments", "", `"line":3`, `"diff_hunk":"@@ -1,2 +1,3 @@\n one\n two\n+three"`)
}
