package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
)

// payload is the few fields of a delivery that an Event is made from.
type payload struct {
	Action       string `json:"action"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
	Repository struct {
		ID            int64   `json:"id"`
		Name          string  `json:"name"`
		Owner         account `json:"owner"`
		DefaultBranch string  `json:"default_branch"`
	} `json:"repository"`
	Sender      account  `json:"sender"`
	Issue       *subject `json:"issue"`
	PullRequest *subject `json:"pull_request"`
	Label       struct {
		Name string `json:"name"`
	} `json:"label"`
	Comment struct {
		ID        int64     `json:"id"`
		Body      string    `json:"body"`
		CreatedAt time.Time `json:"created_at"`
		// The rest is an inline comment's.
		Review       int64  `json:"pull_request_review_id"`
		InReplyTo    int64  `json:"in_reply_to_id"`
		Path         string `json:"path"`
		Line         int    `json:"line"`
		OriginalLine int    `json:"original_line"`
	} `json:"comment"`
	Changes struct {
		Body *struct {
			From string `json:"from"`
		} `json:"body"`
	} `json:"changes"`
	Review struct {
		ID          int64     `json:"id"`
		Body        string    `json:"body"`
		Node        string    `json:"node_id"`
		State       string    `json:"state"`
		SubmittedAt time.Time `json:"submitted_at"`
	} `json:"review"`
	CheckRun   *check `json:"check_run"`
	CheckSuite *check `json:"check_suite"`
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseSHA string `json:"base_sha"`
	} `json:"merge_group"`
	// These are a push's.
	After   string        `json:"after"`
	Forced  bool          `json:"forced"`
	Commits pushedCommits `json:"commits"`
	Ref     string        `json:"ref"`
	Deleted bool          `json:"deleted"`
	// SHA and State are a commit status's.
	SHA             string `json:"sha"`
	State           string `json:"state"`
	RequestedAction struct {
		Identifier string `json:"identifier"`
	} `json:"requested_action"`
}

type account struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

type subject struct {
	Number      int       `json:"number"`
	Title       string    `json:"title"`
	Body        string    `json:"body"`
	User        account   `json:"user"`
	Association string    `json:"author_association"`
	UpdatedAt   time.Time `json:"updated_at"`
	Merged      bool      `json:"merged"`
	// PullRequest is present on an issue that is really a pull request.
	PullRequest *struct{} `json:"pull_request"`
	Head        struct {
		SHA string `json:"sha"`
	} `json:"head"`
}

type check struct {
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	Conclusion string `json:"conclusion"`
	Pulls      list[struct {
		Number int `json:"number"`
	}] `json:"pull_requests"`
}

// errUnwanted marks a well-formed delivery that nothing could act on.
var errUnwanted = errors.New("nothing acts on this delivery")

// reduce turns the JSON body of the named event into an Event.
func reduce(name string, body []byte) (Event, error) {
	switch name {
	case "issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment",
		"check_run", "check_suite", "status", "merge_group", "push":
	case "installation", "installation_repositories", "repository":
		return reduceInstallation(name, body)
	default:
		// Other events use the same keys for other shapes, so they are not decoded.
		if !json.Valid(body) {
			return Event{}, errors.New("the body is not JSON")
		}
		return Event{}, errUnwanted
	}
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return Event{}, fmt.Errorf("the body is not the JSON of a %s event: %w", name, err)
	}
	kind := Kind(name + "." + p.Action)
	if Kind(name) == StatusFailed || Kind(name) == BranchPushed {
		kind = Kind(name)
	} else if p.Action == "" {
		return Event{}, fmt.Errorf("the %s event has no action", name)
	}
	event := Event{
		Kind:         kind,
		Installation: p.Installation.ID,
		Repo: Repo{
			ID:            p.Repository.ID,
			Owner:         p.Repository.Owner.Login,
			Name:          p.Repository.Name,
			DefaultBranch: p.Repository.DefaultBranch,
		},
		Sender: Account{Login: p.Sender.Login, Bot: p.Sender.Type == "Bot"},
	}
	complete, err := p.fill(&event)
	switch {
	case err != nil:
		return Event{}, err
	case !complete || event.Repo.ID == 0 || event.Repo.Owner == "" || event.Repo.Name == "" || event.Sender.Login == "":
		return Event{}, fmt.Errorf("the %s event lacks its repository, its sender or what it is about", event.Kind)
	case event.Installation == 0:
		// Only a repository's or an organisation's own webhook omits it, and that grants no token.
		return Event{}, errUnwanted
	}
	return event, nil
}

// fill adds the fields that belong to the event's kind, and reports whether all were there.
func (p *payload) fill(event *Event) (complete bool, err error) {
	if event.Edit() {
		// GitHub also calls it an edit when a pending review is submitted.
		if event.Sender.Bot || p.Changes.Body == nil {
			return false, errUnwanted
		}
		event.FormerBody = p.Changes.Body.From
	}
	switch event.Kind {
	case IssueOpened, IssueReopened, IssueClosed, IssueDeleted, IssueTransferred, IssueLabeled, IssueUnlabeled:
		event.Subject, event.Label = p.Issue.reduce(), p.Label.Name
		return event.Subject.Number > 0, nil
	case PullOpened, PullReopened, PullSynchronized, PullReadyForReview, PullClosed, PullLabeled, PullUnlabeled:
		event.Subject, event.Label = p.PullRequest.reduce(), p.Label.Name
		event.Merged = event.Kind == PullClosed && p.PullRequest != nil && p.PullRequest.Merged
		return event.Subject.Number > 0 && event.Subject.HeadSHA != "", nil
	case CommentCreated, CommentEdited:
		event.Subject, event.Comment = p.Issue.reduce(), Comment{ID: p.Comment.ID, Body: p.Comment.Body, Created: p.Comment.CreatedAt}
		event.Subject.advance(p.Comment.CreatedAt)
		return event.Subject.Number > 0 && event.Comment.ID != 0, nil
	case InlineCreated, InlineEdited:
		c := p.Comment
		event.Subject, event.Comment = p.PullRequest.reduce(), Comment{
			ID: c.ID, Kind: Inline, Body: c.Body, Created: c.CreatedAt,
			Review: c.Review, Thread: cmp.Or(c.InReplyTo, c.ID), Path: c.Path, Line: cmp.Or(c.Line, c.OriginalLine),
		}
		event.Subject.advance(c.CreatedAt)
		return event.Subject.Number > 0 && c.ID != 0, nil
	case ReviewSubmitted, ReviewEdited:
		event.Subject = p.PullRequest.reduce()
		event.Review = Review{
			ID: p.Review.ID, Node: p.Review.Node, Body: p.Review.Body, NoObjection: !strings.EqualFold(p.Review.State, "changes_requested"),
			Approves: strings.EqualFold(p.Review.State, "approved"),
		}
		event.Subject.advance(p.Review.SubmittedAt)
		return event.Subject.Number > 0 && event.Review.ID != 0, nil
	case CheckRunCompleted, CheckSuiteCompleted:
		event.Check, err = cmp.Or(p.CheckRun, p.CheckSuite, &check{}).failure()
		return event.Check.HeadSHA != "", err
	case CheckRunRerequested, CheckButtonPressed:
		event.Check = p.CheckRun.reduce()
		event.Check.Button = p.RequestedAction.Identifier
		return event.Check.HeadSHA != "", nil
	case CheckSuiteRerequested:
		event.Check = p.CheckSuite.reduce()
		return event.Check.HeadSHA != "", nil
	case StatusFailed:
		if p.State != "failure" && p.State != "error" {
			return false, errUnwanted
		}
		event.Check.HeadSHA = p.SHA
		return p.SHA != "", nil
	case BranchPushed:
		branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/")
		if event.Branch = branch; !isBranch || p.Deleted {
			return false, errUnwanted
		}
		if p.mayChangeRoles() {
			event.RolesAt = p.After
		}
		return branch != "", nil
	case MergeGroupFormed:
		group := p.MergeGroup
		event.MergeGroup = MergeGroup{HeadSHA: group.HeadSHA, BaseSHA: group.BaseSHA, Pull: queuedPull(group.HeadRef)}
		return group.HeadSHA != "" && group.BaseSHA != "", nil
	default:
		return false, errUnwanted
	}
}

// queuedPull returns the number in a ref such as refs/heads/gh-readonly-queue/main/pr-7-SHA, or zero.
func queuedPull(ref string) int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(ref), "pr-"), "-")
	number, _ := strconv.Atoi(digits)
	return number
}

func (s *subject) reduce() Subject {
	if s == nil {
		return Subject{}
	}
	return Subject{
		Number:      s.Number,
		Pull:        s.PullRequest != nil || s.Head.SHA != "",
		Title:       s.Title,
		Body:        s.Body,
		Author:      s.User.Login,
		Association: s.Association,
		AsOf:        s.UpdatedAt,
		HeadSHA:     s.Head.SHA,
	}
}

func (c *check) reduce() Check {
	if c == nil {
		return Check{}
	}
	return Check{HeadSHA: c.HeadSHA, ExternalID: c.ExternalID}
}

// failure reduces a check that has completed, if it failed on a pull request.
func (c *check) failure() (Check, error) {
	if c.Conclusion != "failure" && c.Conclusion != "timed_out" || len(c.Pulls) == 0 {
		return Check{}, errUnwanted
	}
	failed := Check{HeadSHA: c.HeadSHA}
	for _, pull := range c.Pulls {
		failed.Pulls = append(failed.Pulls, pull.Number)
	}
	return failed, nil
}

// advance moves the subject's moment to that of the event, which GitHub may not have done yet.
func (s *Subject) advance(to time.Time) {
	if to.After(s.AsOf) {
		s.AsOf = to
	}
}

// maxCommits is as many as a push event is sure to list in full.
const maxCommits = 20

// pushedCommits is what a push's commits show. Their lists of files can be huge, so they are searched and not decoded.
type pushedCommits struct{ spareRoles bool }

func (c *pushedCommits) UnmarshalJSON(text []byte) error {
	listed := bytes.Count(text, []byte(`"modified"`))
	c.spareRoles = listed > 0 && listed < maxCommits && !bytes.Contains(text, []byte("paddock.y"))
	return nil
}

// mayChangeRoles holds for a push to the default branch, unless its commits show that it left the roles file alone.
func (p *payload) mayChangeRoles() bool {
	return p.Ref == "refs/heads/"+p.Repository.DefaultBranch && (p.Forced || !p.Commits.spareRoles)
}
