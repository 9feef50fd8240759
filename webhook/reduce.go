package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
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
	} `json:"comment"`
	CheckRun        *check `json:"check_run"`
	CheckSuite      *check `json:"check_suite"`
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
	// PullRequest is present on an issue that is really a pull request.
	PullRequest *struct{} `json:"pull_request"`
	Head        struct {
		SHA string `json:"sha"`
	} `json:"head"`
}

type check struct {
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
}

// errUnwanted marks a well-formed delivery that nothing could act on.
var errUnwanted = errors.New("nothing acts on this delivery")

// reduce turns the JSON body of the named event into an Event.
func reduce(name string, body []byte) (Event, error) {
	switch name {
	case "issues", "issue_comment", "pull_request", "check_run", "check_suite":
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
	if p.Action == "" {
		return Event{}, fmt.Errorf("the %s event has no action", name)
	}
	event := Event{
		Kind:         Kind(name + "." + p.Action),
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
	switch event.Kind {
	case IssueOpened, IssueReopened, IssueClosed, IssueDeleted, IssueTransferred, IssueLabeled, IssueUnlabeled:
		event.Subject, event.Label = p.Issue.reduce(), p.Label.Name
		return event.Subject.Number > 0, nil
	case PullOpened, PullReopened, PullSynchronized, PullReadyForReview, PullClosed, PullLabeled, PullUnlabeled:
		event.Subject, event.Label = p.PullRequest.reduce(), p.Label.Name
		return event.Subject.Number > 0 && event.Subject.HeadSHA != "", nil
	case CommentCreated:
		event.Subject, event.Comment = p.Issue.reduce(), Comment{ID: p.Comment.ID, Body: p.Comment.Body}
		if p.Comment.CreatedAt.After(event.Subject.AsOf) {
			event.Subject.AsOf = p.Comment.CreatedAt
		}
		return event.Subject.Number > 0 && event.Comment.ID != 0, nil
	case CheckRunRerequested, CheckButtonPressed:
		event.Check = p.CheckRun.reduce()
		event.Check.Button = p.RequestedAction.Identifier
		return event.Check.HeadSHA != "", nil
	case CheckSuiteRerequested:
		event.Check = p.CheckSuite.reduce()
		return event.Check.HeadSHA != "", nil
	default:
		return false, errUnwanted
	}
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
