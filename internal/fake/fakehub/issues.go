package fakehub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxTitleChars   = 256
	maxBodyChars    = 65536
	maxCommentBytes = 262144
)

// Issue is an issue, or the part of a pull request that is one.
type Issue struct {
	Number   int
	Title    string
	Body     string
	Author   string
	Closed   bool
	Labels   []string
	Comments []Comment
}

// Comment is a comment on an issue or a pull request.
type Comment struct {
	ID     int64
	Author string
	Body   string
	Edits  int
	// Revision orders the latest edit among the ids. It is zero before the first.
	Revision int64
	Created  time.Time
	Updated  time.Time
}

// subject is an issue or a pull request.
type subject struct {
	Issue
	repo                *Repo
	id                  int64
	stamps              stamps
	closedAt            time.Time
	pull                *pull // nil for an issue
	replica             replica
	locked, transferred bool
	// reactions are the App's, by the id of a comment, an inline comment or a review.
	reactions map[int64][]string
}

// OpenIssue has login open an issue, and returns its number. Each label is a delivery of its own, as on GitHub.
func (r *Repo) OpenIssue(login, title, body string, labels ...string) (number int) {
	r.hub.act("open an issue", func() error {
		s, err := r.openIssue(login, title, body, labels)
		if err == nil {
			number = s.Number
		}
		return err
	})
	return number
}

func (r *Repo) openIssue(login, title, body string, labels []string) (*subject, error) {
	if err := checkText("Issue", title, body); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(labels, badLabelName) {
		return nil, invalidLabel("name", "invalid")
	}
	s := r.addSubject(login, title, body)
	for _, name := range labels {
		if s.labelIndex(name) < 0 {
			s.Labels = append(s.Labels, r.label(name).Name)
		}
	}
	if login != BotLogin && len(labels) > 0 {
		s.replica.reads = r.hub.lag.Labels
	}
	s.emit("opened", login)
	for _, name := range s.Labels {
		s.emit("labeled", login, field("label", r.labelJSON(name)))
	}
	return s, nil
}

// Edit has login replace the title and body of an issue or a pull request.
func (r *Repo) Edit(login string, number int, title, body string) {
	r.actOn("edit", number, func(s *subject) error { return s.edit(login, title, body) })
}

// Label has login label an issue or a pull request. A label that is already there sends nothing.
func (r *Repo) Label(login string, number int, name string) {
	r.actOn("label", number, func(s *subject) error { return s.addLabel(login, name) })
}

// Unlabel has login remove a label.
func (r *Repo) Unlabel(login string, number int, name string) {
	r.actOn("unlabel", number, func(s *subject) error { return s.removeLabel(login, name) })
}

// Comment has login comment on an issue or a pull request, and returns the comment's id.
func (r *Repo) Comment(login string, number int, body string) (id int64) {
	r.actOn("comment on", number, func(s *subject) error {
		comment, err := s.addComment(login, body)
		id = comment.ID
		return err
	})
	return id
}

// EditComment has login replace the text of a comment or an inline comment.
func (r *Repo) EditComment(login string, number int, id int64, body string) {
	r.actOn("edit a comment on", number, func(s *subject) error {
		changes := func(from string) any { return field("changes", field("body", field("from", from))) }
		if c := s.comment(id); c != nil {
			from := c.Body
			c.Body, c.Updated, c.Edits = body, r.hub.stamp(), c.Edits+1
			s.emitComment("edited", login, *c, changes(from))
		} else if m := s.remark(id); m != nil {
			from := m.Body
			m.Body = body
			s.emitRemark("edited", login, *m, changes(from))
		} else {
			return errors.New("no such comment")
		}
		return nil
	})
}

// DeleteComment has login delete a comment.
func (r *Repo) DeleteComment(login string, number int, id int64) {
	r.actOn("delete a comment on", number, func(s *subject) error {
		comment := s.comment(id)
		if comment == nil {
			return errors.New("no such comment")
		}
		s.emitComment("deleted", login, *comment)
		s.Comments = filter(s.Comments, func(c Comment) bool { return c.ID != id })
		return nil
	})
}

// Close has login close an issue, or a pull request without merging it.
func (r *Repo) Close(login string, number int) {
	r.actOn("close", number, func(s *subject) error { return s.setClosed(login, true) })
}

// Reopen has login reopen an issue or a pull request.
func (r *Repo) Reopen(login string, number int) {
	r.actOn("reopen", number, func(s *subject) error { return s.setClosed(login, false) })
}

// Issue returns an issue or a pull request as it stands, or the zero Issue if there is none yet.
func (r *Repo) Issue(number int) Issue {
	defer r.hub.view()()
	if s := r.subject(number); s != nil {
		return s.snapshot()
	}
	return Issue{}
}

func (s *subject) snapshot() Issue {
	issue := s.Issue
	issue.Labels, issue.Comments = append([]string(nil), s.Labels...), append([]Comment(nil), s.Comments...)
	return issue
}

func (r *Repo) subject(number int) *subject {
	if number < 1 || number > len(r.subjects) {
		return nil
	}
	return r.subjects[number-1]
}

func (r *Repo) actOn(verb string, number int, do func(*subject) error) {
	r.hub.act(fmt.Sprintf("%s %s#%d", verb, r.FullName(), number), func() error {
		s := r.subject(number)
		if s == nil {
			return errors.New("no such issue or pull request")
		}
		return do(s)
	})
}

func (r *Repo) addSubject(login, title, body string) *subject {
	now := r.hub.stamp()
	s := &subject{
		Issue: Issue{Number: len(r.subjects) + 1, Title: title, Body: body, Author: login},
		repo:  r, id: r.hub.nextID(), stamps: stamps{now, now},
	}
	r.subjects = append(r.subjects, s)
	return s
}

func checkText(resource, title, body string) error {
	switch {
	case strings.TrimSpace(title) == "":
		return missing(resource, "title")
	case utf8.RuneCountInString(title) > maxTitleChars:
		return tooLong(resource, "title", maxTitleChars)
	case utf8.RuneCountInString(body) > maxBodyChars:
		return tooLong(resource, "body", maxBodyChars)
	}
	return nil
}

// permission is the one that governs the subject, its comments and its labels.
func (s *subject) permission() string {
	if s.pull != nil {
		return "pull_requests"
	}
	return "issues"
}

func (s *subject) emit(action, sender string, extra ...any) {
	s.stamps.Updated = s.repo.hub.stamp()
	if s.pull != nil {
		s.repo.emit("pull_request", action, sender, field("number", s.Number), field("pull_request", s.fullPullJSON()), join(extra...))
		return
	}
	s.repo.emit("issues", action, sender, field("issue", s.issueJSON()), join(extra...))
}

func (s *subject) emitComment(action, sender string, c Comment, extra ...any) {
	s.repo.emit("issue_comment", action, sender, field("issue", s.issueJSON()), field("comment", s.commentJSON(c)), join(extra...))
}

func (s *subject) edit(login, title, body string) error {
	if err := checkText("Issue", title, body); err != nil {
		return err
	}
	changes := map[string]map[string]string{}
	if title != s.Title {
		changes["title"] = field("from", s.Title)
	}
	if body != s.Body {
		changes["body"] = field("from", s.Body)
	}
	if s.Title, s.Body = title, body; len(changes) > 0 {
		s.emit("edited", login, field("changes", changes))
	}
	return nil
}

func (s *subject) setClosed(login string, closed bool) error {
	switch {
	case s.Closed == closed:
		return nil
	case closed:
		s.delayChange(login, s.repo.hub.lag.Withdrawals)
		s.Closed, s.closedAt = true, s.repo.hub.stamp()
		s.emit("closed", login)
		return nil
	case s.pull != nil && (s.pull.mergedBy != "" || s.pull.from.Head(s.pull.head) == ""):
		return invalid(problem{"PullRequest", "state", "custom", "state cannot be changed: it was merged or its branch was deleted"})
	}
	s.Closed, s.closedAt = false, time.Time{}
	if s.pull != nil {
		if err := s.follow(); err != nil {
			return err
		}
	}
	s.emit("reopened", login)
	return nil
}

func (s *subject) comment(id int64) *Comment {
	i, found := slices.BinarySearchFunc(s.Comments, id, func(c Comment, id int64) int { return cmp.Compare(c.ID, id) })
	if !found {
		return nil
	}
	return &s.Comments[i]
}

func checkComment(body string) error {
	switch {
	case strings.TrimSpace(body) == "":
		return missing("IssueComment", "body")
	case len(body) > maxCommentBytes:
		return tooLong("IssueComment", "body", maxBodyChars) // GitHub counts bytes, and speaks of characters
	}
	return nil
}

func (s *subject) addComment(login, body string) (Comment, error) {
	if err := checkComment(body); err != nil {
		return Comment{}, err
	}
	now := s.repo.hub.stamp()
	comment := Comment{ID: s.repo.hub.nextID(), Author: login, Body: body, Created: now, Updated: now}
	s.Comments = append(s.Comments, comment)
	s.emitComment("created", login, comment)
	return comment, nil
}
