package fakehub_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func TestCISendsEvents(t *testing.T) {
	f := setUp(t)
	ids := f.repo.RunCI("topic", fakehub.Job{Name: "lint", Conclusion: "success"}, fakehub.Job{Name: "test"})
	equal(t, "the job that ends", f.repo.RunCI("topic", fakehub.Job{Name: "test", Conclusion: "failure"}), ids[1:])
	equal(t, "deliveries", f.kinds(), []string{
		"check_run.created", "check_run.created", "check_run.completed", "check_run.completed", "check_suite.completed",
	})
	f.delivered(`"conclusion":"failure"`, `"slug":"github-actions"`, `"head_branch":"topic"`, `"number":2`)

	runs := "GET " + repoPath + "/commits/topic/check-runs"
	f.expect(f.token, runs, "", `"total_count":2`)
	f.expect(f.token, fmt.Sprint(runs, "?app_id=", fakehub.AppID), "", `"total_count":0`)
	f.expect(f.token, fmt.Sprint("PATCH ", repoPath, "/check-runs/", ids[1]), `{"conclusion":"success"}`, "403", "App that created it")
	equal(t, "the App's own runs", len(f.repo.Checks()), 0)

	f.repo.RunCI("topic", fakehub.Job{Name: "test", Conclusion: "success"})
	f.delivered(`"conclusion":"success"`)
}

func TestJobLogs(t *testing.T) {
	f := setUp(t)
	ids := f.repo.RunCI("topic", fakehub.Job{Name: "test", Conclusion: "failure", Log: "ok a\nFAIL b\n"}, fakehub.Job{Name: "slow"})
	logs := func(id int64) string { return fmt.Sprintf("GET %s/actions/jobs/%d/logs", repoPath, id) }
	f.expect(f.repo.Token(fakehub.Permissions{"checks": fakehub.Write}), logs(ids[0]), "", "403", "actions=read")
	f.expect(f.token, logs(ids[1]), "", "404 Not Found")

	link, _, err := f.api.Actions.GetWorkflowJobLogs(t.Context(), owner, name, ids[0], 0)
	f.ok(err)
	download := func(header http.Header) string {
		return f.do(&http.Request{Method: http.MethodGet, URL: link, Header: header})
	}
	contains(t, "the log", download(http.Header{}), "200 OK", "Z ok a\n", "Z FAIL b\n")
	contains(t, "its end", download(http.Header{"Range": {"bytes=-7"}}), "206", "]\nFAIL b\n")
	contains(t, "with a token", download(http.Header{"Authorization": {"Bearer " + f.token}}), "401", "no Authorization")
	f.hub.Advance(time.Minute)
	contains(t, "a minute later", download(http.Header{}), "403", "expired")
}
