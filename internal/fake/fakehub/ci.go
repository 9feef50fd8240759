package fakehub

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"
)

// ActionsAppID identifies GitHub Actions, the App behind [Repo.RunCI].
const ActionsAppID int64 = 15368

const (
	actionsSlug  = "github-actions"
	actionsLogin = actionsSlug + "[bot]"
)

// Job is one job of a workflow.
type Job struct {
	Name string
	// Conclusion is a check run's, such as "failure". Without one the job stays in progress, until a later
	// [Repo.RunCI] names it.
	Conclusion string
	Log        string
}

// RunCI has GitHub Actions run jobs on a branch or commit, and returns their ids, which are those of their check
// runs too. It sends check_run events for each job and, once none is in progress, check_suite.completed.
func (r *Repo) RunCI(ref string, jobs ...Job) (ids []int64) {
	r.hub.act("run CI on "+ref, func() error {
		s := suite{ActionsAppID, r.resolve(ref)}
		if s.sha == "" || len(jobs) == 0 {
			return errors.New("that needs a commit and a job")
		}
		for _, job := range jobs {
			if reason := (checkRequest{Conclusion: job.Conclusion}).flaw(); reason != "" {
				return errors.New(reason)
			}
			ids = append(ids, r.startJob(s, job.Name).ID)
		}
		for i, job := range jobs {
			if run := r.check(ids[i]); job.Conclusion != "" {
				run.apply(checkRequest{Conclusion: job.Conclusion}, r.hub.stamp())
				r.logs[run.ID] = formatLog(job.Log, r.hub.now())
				r.emitCheck(completed, actionsLogin, run)
			}
		}
		if r.suiteConclusion(s) != "" {
			r.emitSuite(completed, actionsLogin, s)
		}
		return nil
	})
	return ids
}

// startJob returns the job of that name that is in progress, starting one if none is.
func (r *Repo) startJob(s suite, name string) *Check {
	runs := r.suiteChecks(s)
	if i := slices.IndexFunc(runs, func(run *Check) bool { return run.Name == name && run.Status != completed }); i >= 0 {
		return runs[i]
	}
	run := r.addCheck(s)
	page := fmt.Sprintf("%s/actions/runs/%d/job/%d", r.htmlURL(), r.suites[s], run.ID)
	run.apply(checkRequest{Name: name, Status: "in_progress", DetailsURL: page}, r.hub.stamp())
	r.emitCheck("created", actionsLogin, run)
	return run
}

// formatLog adds what Actions does: a byte order mark, and the time on every line.
func formatLog(text string, now time.Time) string {
	var log strings.Builder
	log.WriteString("\ufeff")
	stamp := now.Format("2006-01-02T15:04:05.0000000Z ")
	for line := range strings.Lines(text) {
		log.WriteString(stamp + line)
	}
	return log.String()
}

// getJobLogs redirects to another host, as github.com does, for a minute.
func (h *Hub) getJobLogs(c *call) (document, error) {
	log, finished := c.repo.logs[c.id("job_id")]
	if !finished {
		return nil, notFound()
	}
	c.header.Set("Location", "https://"+h.Addr()+"/_logs/"+h.logLinks.issue(log, h.now().Add(time.Minute)))
	return nil, nil
}

// serveLog refuses a request that carries a credential, so that a client which leaks its token there is found out.
func (h *Hub) serveLog(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	link, now := h.logLinks[mux.Vars(r)["code"]], h.now()
	h.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "":
		http.Error(w, "This address takes no Authorization header.", http.StatusUnauthorized)
	case !now.Before(link.expires):
		http.Error(w, "The link has expired.", http.StatusForbidden)
	default:
		w.Header().Set("Content-Type", "text/plain")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(link.value))
	}
}
