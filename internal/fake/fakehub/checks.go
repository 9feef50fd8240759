package fakehub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

const completed = "completed"

// Check is a check run.
type Check struct {
	ID         int64
	AppID      int64
	Name       string
	HeadSHA    string
	ExternalID string
	DetailsURL string
	Status     string
	Conclusion string
	// History holds each status that the run has had, in order, and Conclusions each conclusion.
	History     []string
	Conclusions []string
	Title       string
	Summary     string
	Text        string
	Annotations []Annotation
	Actions     []Action
	Started     time.Time
	Completed   time.Time
}

// Annotation is a check run's remark on lines of a file.
type Annotation struct {
	Path        string `json:"path"`
	StartLine   int    `json:"start_line"`
	EndLine     int    `json:"end_line"`
	StartColumn *int   `json:"start_column"`
	EndColumn   *int   `json:"end_column"`
	Level       string `json:"annotation_level"`
	Title       string `json:"title"`
	Message     string `json:"message"`
	RawDetails  string `json:"raw_details"`
}

// Action is a button on a check run.
type Action struct {
	Label       string `json:"label"`
	Description string `json:"description"`
	Identifier  string `json:"identifier"`
}

// suite names the check runs of one App on one commit.
type suite struct {
	appID int64
	sha   string
}

func (run *Check) suite() suite { return suite{run.AppID, run.HeadSHA} }

// Checks returns the App's check runs, oldest first. Those of [Repo.RunCI] are left out.
func (r *Repo) Checks() []Check {
	defer r.hub.view()()
	var checks []Check
	for _, run := range filter(r.checks, func(run *Check) bool { return run.AppID == AppID }) {
		c := *run
		c.Conclusions = slices.Clone(c.Conclusions)
		c.History, c.Annotations, c.Actions = slices.Clone(c.History), slices.Clone(c.Annotations), slices.Clone(c.Actions)
		checks = append(checks, c)
	}
	return checks
}

// Rerun has login press "Re-run" on a completed check run.
func (r *Repo) Rerun(login string, checkID int64) {
	r.actOnCheck("re-run", checkID, func(run *Check) error {
		r.emitCheck("rerequested", login, run)
		return nil
	})
}

// Press has login press one of a completed check run's buttons.
func (r *Repo) Press(login string, checkID int64, identifier string) {
	r.actOnCheck("press "+identifier+" on", checkID, func(run *Check) error {
		if !slices.ContainsFunc(run.Actions, func(a Action) bool { return a.Identifier == identifier }) {
			return fmt.Errorf("its buttons are %v", run.Actions)
		}
		r.emitCheck("requested_action", login, run, field("requested_action", field("identifier", identifier)))
		return nil
	})
}

// RerunSuite has login press "Re-run all checks" on a commit.
func (r *Repo) RerunSuite(login, sha string) {
	r.hub.act("re-run the check suite of "+sha, func() error {
		if r.suites[suite{appID: AppID, sha: sha}] == 0 {
			return errors.New("the commit has none of the App's check runs")
		}
		r.emitSuite("rerequested", login, suite{appID: AppID, sha: sha})
		return nil
	})
}

func (r *Repo) emitSuite(action, sender string, s suite) {
	r.emit("check_suite", action, sender, field("check_suite", join(r.suiteJSON(s),
		field("latest_check_runs_count", len(r.suiteChecks(s))), links(r.apiURL("/commits/%s", s.sha), "check_runs"), r.headCommitJSON(s.sha))))
}

func (r *Repo) headCommitJSON(sha string) document {
	info := r.readCommit(sha)
	return encode(field("head_commit", join(field("id", sha), field("tree_id", info.tree), field("message", info.message),
		field("timestamp", info.committer.Date), field("author", info.author), field("committer", info.committer))))
}

// addCheck queues a run, in the suite of its App and commit.
func (r *Repo) addCheck(s suite) *Check {
	h := r.hub
	run := &Check{ID: h.nextID(), AppID: s.appID, HeadSHA: s.sha, DetailsURL: h.url, Status: "queued", Started: h.stamp()}
	r.checks = append(r.checks, run)
	r.suites[s] = cmp.Or(r.suites[s], h.nextID())
	return run
}

func (r *Repo) actOnCheck(verb string, id int64, do func(*Check) error) {
	r.hub.act(fmt.Sprintf("%s check run %d", verb, id), func() error {
		run := r.check(id)
		if run == nil || run.AppID != AppID || run.Status != completed {
			return errors.New("only a completed check run of the App's has buttons")
		}
		return do(run)
	})
}

func (r *Repo) check(id int64) *Check {
	if i := slices.IndexFunc(r.checks, func(run *Check) bool { return run.ID == id }); i >= 0 {
		return r.checks[i]
	}
	return nil
}

// checksOn returns a commit's check runs, newest first.
func (r *Repo) checksOn(sha string) []*Check {
	runs := filter(r.checks, func(run *Check) bool { return run.HeadSHA == sha })
	slices.Reverse(runs)
	return runs
}

// latestChecks returns the newest run of each suite and name on a commit.
func (r *Repo) latestChecks(sha string) []*Check {
	var latest []*Check
	for _, run := range r.checksOn(sha) {
		if !slices.ContainsFunc(latest, func(newer *Check) bool { return newer.suite() == run.suite() && newer.Name == run.Name }) {
			latest = append(latest, run)
		}
	}
	return latest
}

func (r *Repo) emitCheck(action, sender string, run *Check, extra ...any) {
	r.emit("check_run", action, sender, field("check_run", r.checkJSON(run)), join(extra...))
}

// CheckURL returns the address of a check run's page.
func (r *Repo) CheckURL(id int64) string { return fmt.Sprintf("%s/runs/%d", r.htmlURL(), id) }

func (r *Repo) checkJSON(run *Check) document {
	self, page := r.apiURL("/check-runs/%d", run.ID), r.CheckURL(run.ID)
	output := join(field("title", orNull(run.Title)), field("summary", orNull(run.Summary)), field("text", orNull(run.Text)),
		field("annotations_count", len(run.Annotations)), links(self, "annotations"))
	return join(struct {
		Name       string     `json:"name"`
		HeadSHA    string     `json:"head_sha"`
		ExternalID string     `json:"external_id"`
		DetailsURL string     `json:"details_url"`
		Status     string     `json:"status"`
		Conclusion *string    `json:"conclusion"`
		Started    time.Time  `json:"started_at"`
		Completed  *time.Time `json:"completed_at"`
		Output     document   `json:"output"`
		Suite      document   `json:"check_suite"`
	}{
		run.Name, run.HeadSHA, run.ExternalID, run.DetailsURL, run.Status, orNull(run.Conclusion),
		run.Started, orNull(run.Completed), output, r.suiteJSON(run.suite()),
	}, identify("CR", run.ID, self, page), r.checkContextJSON(run.suite()))
}

func (r *Repo) suiteChecks(s suite) []*Check {
	return filter(r.latestChecks(s.sha), func(run *Check) bool { return run.suite() == s })
}

// suiteConclusion is the worst of the suite's conclusions, or "" while a run has none.
func (r *Repo) suiteConclusion(s suite) string {
	runs := r.suiteChecks(s)
	for _, conclusion := range []string{"", "action_required", "cancelled", "timed_out", "failure", "success", "neutral"} {
		if slices.ContainsFunc(runs, func(run *Check) bool { return run.Conclusion == conclusion }) {
			return conclusion
		}
	}
	return "skipped"
}

func (r *Repo) suiteJSON(s suite) document {
	id, status, conclusion := r.suites[s], completed, r.suiteConclusion(s)
	if conclusion == "" {
		status = "in_progress"
	}
	var branch string
	if pulls := r.pullsAt(s.sha); len(pulls) > 0 {
		branch = pulls[0].pull.head
	}
	return join(field("id", id), field("node_id", nodeID("CS", id)), field("url", r.apiURL("/check-suites/%d", id)),
		field("head_sha", s.sha), field("head_branch", orNull(branch)), field("status", status), field("conclusion", orNull(conclusion)),
		nulls("before", "after"), stamps{r.created, r.hub.stamp()}, r.checkContextJSON(s))
}

// pullsAt returns the open pull requests at a commit. GitHub leaves out those from forks.
func (r *Repo) pullsAt(sha string) []*subject {
	return filter(r.openPulls(), func(s *subject) bool { return s.pull.from == r && s.pull.diff.head == sha })
}

// checkContextJSON gives a suite's App and pull requests.
func (r *Repo) checkContextJSON(of suite) document {
	own := r.hub.app
	// GitHub's description of check_suite.rerequested is older than merge queues.
	own.Events = filter(own.Events, func(event string) bool { return event != "merge_group" })
	sha, app := of.sha, r.hub.integrationJSON(AppID, AppSlug, own)
	if of.appID == ActionsAppID {
		app = r.hub.integrationJSON(ActionsAppID, actionsSlug, App{Name: "GitHub Actions", Owner: "github", Permissions: Permissions{"checks": Write}})
	}
	repo := field("repo", join(field("id", r.id), field("name", r.name), field("url", r.apiURL(""))))
	return join(field("app", app), field("pull_requests", list(r.pullsAt(sha), func(s *subject) document {
		return join(field("id", s.id), field("number", s.Number), field("url", s.pullURL()),
			field("head", join(field("ref", s.pull.head), field("sha", sha), repo)),
			field("base", join(field("ref", s.pull.base), field("sha", s.pull.diff.base), repo)))
	})))
}
