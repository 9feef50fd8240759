package fakehub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"
)

const (
	maxOutputBytes          = 65535
	maxAnnotations          = 50
	maxAnnotationBytes      = 64 << 10
	maxAnnotationTitleChars = 255
	maxActions              = 3
)

type checkRequest struct {
	Name       string       `json:"name"`
	HeadSHA    string       `json:"head_sha"`
	ExternalID string       `json:"external_id"`
	DetailsURL string       `json:"details_url"`
	Status     string       `json:"status"`
	Conclusion string       `json:"conclusion"`
	Started    time.Time    `json:"started_at"`
	Completed  time.Time    `json:"completed_at"`
	Output     *checkOutput `json:"output"`
	Actions    []Action     `json:"actions"`
}

type checkOutput struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Text        string       `json:"text"`
	Annotations []Annotation `json:"annotations"`
}

func (h *Hub) createCheck(c *call) (document, error) {
	req, err := readCheckRequest(c)
	switch {
	case err != nil:
		return nil, err
	case req.Name == "" || req.HeadSHA == "":
		return nil, invalidCheck("name and head_sha are required")
	case c.repo.resolve(req.HeadSHA) != req.HeadSHA:
		return nil, unprocessable("No commit found for SHA: " + req.HeadSHA)
	}
	r := c.repo
	run := r.addCheck(suite{appID: AppID, sha: req.HeadSHA})
	run.apply(req, h.stamp())
	r.emitCheck("created", BotLogin, run)
	if run.Status == completed {
		r.emitCheck(completed, BotLogin, run)
	}
	return r.checkJSON(run), nil
}

func (h *Hub) updateCheck(c *call) (document, error) {
	run := c.repo.check(c.id("check_run_id"))
	if run == nil {
		return nil, notFound()
	}
	if run.AppID != AppID {
		return nil, refuse(http.StatusForbidden, fmt.Sprintf("Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", AppID))
	}
	req, err := readCheckRequest(c)
	if err != nil {
		return nil, err
	}
	if run.apply(req, h.stamp()); req.Conclusion != "" {
		c.repo.emitCheck(completed, BotLogin, run)
	}
	return c.repo.checkJSON(run), nil
}

func (h *Hub) getCheck(c *call) (document, error) {
	run := c.repo.check(c.id("check_run_id"))
	if run == nil {
		return nil, notFound()
	}
	return c.repo.checkJSON(run), nil
}

func (h *Hub) listChecks(c *call) (document, error) {
	sha := c.repo.resolve(c.vars["ref"])
	if sha == "" {
		return nil, unprocessable("No commit found for SHA: " + c.vars["ref"])
	}
	runs := c.repo.latestChecks(sha)
	if c.query("filter") == "all" {
		runs = c.repo.checksOn(sha)
	}
	wanted := func(parameter, value string) bool { return cmp.Or(c.query(parameter), value) == value }
	runs = filter(runs, func(run *Check) bool {
		return wanted("check_name", run.Name) && wanted("status", run.Status) && wanted("app_id", fmt.Sprint(run.AppID))
	})
	return join(field("total_count", len(runs)), field("check_runs", list(page(c, runs), c.repo.checkJSON))), nil
}

// apply changes what the request mentions. Annotations add up, and a conclusion completes the run.
func (run *Check) apply(req checkRequest, now time.Time) {
	run.Name = cmp.Or(req.Name, run.Name)
	run.ExternalID = cmp.Or(req.ExternalID, run.ExternalID)
	run.DetailsURL = cmp.Or(req.DetailsURL, run.DetailsURL)
	run.Started = cmp.Or(req.Started, run.Started)
	switch {
	case req.Conclusion != "":
		run.Status, run.Conclusion, run.Completed = completed, req.Conclusion, cmp.Or(req.Completed, now)
	case req.Status != "":
		run.Status, run.Conclusion, run.Completed = req.Status, "", time.Time{}
	}
	run.History = slices.Compact(append(run.History, run.Status))
	if run.Conclusion != "" {
		run.Conclusions = slices.Compact(append(run.Conclusions, run.Conclusion))
	}
	if out := req.Output; out != nil {
		run.Title, run.Summary, run.Text = out.Title, out.Summary, cmp.Or(out.Text, run.Text)
		run.Annotations = append(run.Annotations, out.Annotations...)
	}
	if req.Actions != nil {
		run.Actions = req.Actions
	}
}

func invalidCheck(reason string) error {
	return invalid(problem{Resource: "CheckRun", Code: "invalid", Message: reason})
}

func readCheckRequest(c *call) (req checkRequest, err error) {
	if err := c.decode(&req); err != nil {
		return req, err
	}
	if reason := cmp.Or(req.flaw(), req.Output.flaw()); reason != "" {
		return req, invalidCheck(reason)
	}
	return req, nil
}

// flaw says why GitHub would refuse the request, or is empty.
func (req checkRequest) flaw() string {
	conclusions := []string{"", "success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"}
	switch {
	case !slices.Contains([]string{"", "queued", "in_progress", completed}, req.Status):
		return "status " + req.Status + " is not one that an App may set"
	case !slices.Contains(conclusions, req.Conclusion):
		return "conclusion " + req.Conclusion + " is not one that an App may set"
	case req.Conclusion == "" && (req.Status == completed || !req.Completed.IsZero()):
		return "a completed run needs a conclusion"
	case len(req.Actions) > maxActions:
		return fmt.Sprintf("no more than %d actions are allowed", maxActions)
	}
	fits := func(text string, limit int) bool { return text != "" && utf8.RuneCountInString(text) <= limit }
	for _, a := range req.Actions {
		if !fits(a.Label, 20) || !fits(a.Description, 40) || !fits(a.Identifier, 20) {
			return "an action needs a label of at most 20 characters, a description of 40 and an identifier of 20"
		}
	}
	return ""
}

func (out *checkOutput) flaw() string {
	switch {
	case out == nil:
		return ""
	case out.Title == "" || out.Summary == "":
		return "output needs a title and a summary"
	case len(out.Summary) > maxOutputBytes:
		return fmt.Sprintf("summary exceeds a maximum bytesize of %d", maxOutputBytes)
	case len(out.Text) > maxOutputBytes:
		return fmt.Sprintf("text exceeds a maximum bytesize of %d", maxOutputBytes)
	case len(out.Annotations) > maxAnnotations:
		return fmt.Sprintf("no more than %d annotations are allowed in a request", maxAnnotations)
	}
	for _, a := range out.Annotations {
		if reason := a.flaw(); reason != "" {
			return reason
		}
	}
	return ""
}

func (a Annotation) flaw() string {
	switch {
	case a.Path == "" || a.Message == "" || a.StartLine < 1 || a.EndLine < a.StartLine:
		return "an annotation needs a path, a message and a range of lines"
	case !slices.Contains([]string{"notice", "warning", "failure"}, a.Level):
		return "annotation_level must be notice, warning or failure"
	case a.StartLine != a.EndLine && (a.StartColumn != nil || a.EndColumn != nil):
		return "columns apply only to an annotation on one line"
	case len(a.Message) > maxAnnotationBytes || len(a.RawDetails) > maxAnnotationBytes:
		return "an annotation's message and raw_details may hold 64 KB each"
	case utf8.RuneCountInString(a.Title) > maxAnnotationTitleChars:
		return fmt.Sprintf("an annotation's title may hold %d characters", maxAnnotationTitleChars)
	}
	return ""
}
