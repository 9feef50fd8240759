// Package webhook verifies a GitHub delivery, reduces it to an [Event] and hands that to a [Sink].
package webhook

import (
	"fmt"
	"time"
)

// Kind is a delivery's event name and action joined by a dot, such as "issues.labeled".
type Kind string

// The kinds of delivery that become an [Event]. All others are acknowledged and dropped.
const (
	IssueOpened           Kind = "issues.opened"
	IssueReopened         Kind = "issues.reopened"
	IssueClosed           Kind = "issues.closed"
	IssueDeleted          Kind = "issues.deleted"
	IssueTransferred      Kind = "issues.transferred"
	IssueLabeled          Kind = "issues.labeled"
	IssueUnlabeled        Kind = "issues.unlabeled"
	CommentCreated        Kind = "issue_comment.created"
	CommentEdited         Kind = "issue_comment.edited" // only a person's change to the text, like the other edits
	PullOpened            Kind = "pull_request.opened"
	PullReopened          Kind = "pull_request.reopened"
	PullSynchronized      Kind = "pull_request.synchronize"
	PullReadyForReview    Kind = "pull_request.ready_for_review"
	PullClosed            Kind = "pull_request.closed"
	PullLabeled           Kind = "pull_request.labeled"
	PullUnlabeled         Kind = "pull_request.unlabeled"
	ReviewSubmitted       Kind = "pull_request_review.submitted"
	ReviewEdited          Kind = "pull_request_review.edited"
	InlineCreated         Kind = "pull_request_review_comment.created"
	InlineEdited          Kind = "pull_request_review_comment.edited"
	CheckRunCompleted     Kind = "check_run.completed"   // only a failure on a pull request
	CheckSuiteCompleted   Kind = "check_suite.completed" // likewise
	CheckRunRerequested   Kind = "check_run.rerequested"
	CheckButtonPressed    Kind = "check_run.requested_action"
	CheckSuiteRerequested Kind = "check_suite.rerequested"
	StatusFailed          Kind = "status" // it has no action; only a failure or an error
	BranchPushed          Kind = "push"   // likewise without an action; not a tag or a deletion
	MergeGroupFormed      Kind = "merge_group.checks_requested"
)

// The kinds that are about which repositories the App has. Their [Event] has Repos in place of Repo.
const (
	Installed       Kind = "installation.created"
	Uninstalled     Kind = "installation.deleted" // it has no Repos: all are meant
	Suspended       Kind = "installation.suspend" // likewise
	ReposAdded      Kind = "installation_repositories.added"
	ReposRemoved    Kind = "installation_repositories.removed"
	RepoRenamed     Kind = "repository.renamed"
	RepoTransferred Kind = "repository.transferred"
	RepoDeleted     Kind = "repository.deleted"
)

// Event is the part of a delivery that Paddock acts on. Its JSON form is stored, so it only grows.
type Event struct {
	// Delivery is GitHub's id for the delivery, which a redelivery repeats.
	Delivery     string  `json:"delivery"`
	Kind         Kind    `json:"kind"`
	Installation int64   `json:"installation"`
	Repo         Repo    `json:"repo"`
	Sender       Account `json:"sender"`
	// Subject is zero for the events of checks, statuses, pushes and merge queues.
	Subject Subject `json:"subject,omitzero"`
	// Label is the label that was added or removed.
	Label      string     `json:"label,omitempty"`
	Comment    Comment    `json:"comment,omitzero"`
	Review     Review     `json:"review,omitzero"`
	Check      Check      `json:"check,omitzero"`
	MergeGroup MergeGroup `json:"merge_group,omitzero"`
	// Merged says that the pull request was closed by merging it.
	Merged bool `json:"merged,omitempty"`
	// RolesAt is where a push left the default branch, if it may have changed the roles file.
	RolesAt string `json:"roles_at,omitempty"`
	// FormerBody is the text that a comment or a review had before it was edited.
	FormerBody string `json:"former_body,omitempty"`
	// Branch is the one that was pushed to.
	Branch string `json:"branch,omitempty"`
	// Repos have no DefaultBranch.
	Repos []Repo `json:"repos,omitempty"`
	// FormerName is the "owner/name" that a repository had before it was renamed or transferred.
	FormerName string `json:"former_name,omitempty"`
}

// Message returns what the sender wrote, if the event is about a comment, an inline comment or a review.
func (e Event) Message() (Comment, bool) {
	message := e.Comment
	if e.Review.ID != 0 {
		message = Comment{ID: e.Review.ID, Kind: ReviewBody, Body: e.Review.Body, Created: e.Subject.AsOf, Review: e.Review.ID, Node: e.Review.Node}
	}
	message.Author = e.Sender.Login
	return message, message.ID != 0
}

// Edit reports whether the event is an edit of its [Event.Message].
func (e Event) Edit() bool {
	return e.Kind == CommentEdited || e.Kind == InlineEdited || e.Kind == ReviewEdited
}

// Repo identifies a repository. Its ID survives renames and transfers.
type Repo struct {
	ID            int64  `json:"id"`
	Owner         string `json:"owner"`
	Name          string `json:"name"`
	DefaultBranch string `json:"default_branch"`
}

// FullName returns "owner/name".
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// Account is a person or a bot.
type Account struct {
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Subject is an issue or a pull request as it stood when the event happened.
type Subject struct {
	Number int    `json:"number"`
	Pull   bool   `json:"pull,omitempty"`
	Title  string `json:"title"`
	Body   string `json:"body,omitempty"`
	Author string `json:"author"`
	// Association is the author's tie to the repository, such as "MEMBER" or "NONE".
	Association string `json:"association,omitempty"`
	// AsOf is that moment, by GitHub's clock.
	AsOf time.Time `json:"as_of"`
	// HeadSHA is a pull request's head commit. Comment events do not carry it.
	HeadSHA string `json:"head_sha,omitempty"`
}

// CommentKind says where on a subject something was written. Each kind has ids of its own.
type CommentKind string

// The kinds of comment.
const (
	Conversation CommentKind = ""
	Inline       CommentKind = "inline"
	ReviewBody   CommentKind = "review"
)

// Comment is something that was written on a [Subject].
type Comment struct {
	ID   int64       `json:"id"`
	Kind CommentKind `json:"kind,omitempty"`
	Body string      `json:"body"`
	// Created is by GitHub's clock.
	Created time.Time `json:"created,omitzero"`
	// Review is the review that it is a part of.
	Review int64 `json:"review,omitempty"`
	// Node is a review's id in GraphQL.
	Node string `json:"node,omitempty"`
	// Thread is the id of the first comment in an inline comment's thread, which may be its own.
	Thread int64  `json:"thread,omitempty"`
	Path   string `json:"path,omitempty"`
	Line   int    `json:"line,omitempty"`

	// Author is set by [Event.Message].
	Author string `json:"author,omitempty"`
	// Words are set in a trigger. They are the first that its author says to Paddock, as plain text and
	// without the mention or the command: "stop" for "@paddock, stop!".
	Words string `json:"words,omitempty"`
}

// Place says where a comment was written, unless that was in the conversation.
func (c Comment) Place() string {
	switch {
	case c.Kind == ReviewBody:
		return "In a review"
	case c.Kind == Inline && c.Line == 0:
		return fmt.Sprintf("On %s, in review thread %d", c.Path, c.Thread)
	case c.Kind == Inline:
		return fmt.Sprintf("On %s, line %d, in review thread %d", c.Path, c.Line, c.Thread)
	}
	return ""
}

// Review is a review of a pull request, without its inline comments.
type Review struct {
	ID   int64  `json:"id"`
	Body string `json:"body,omitempty"`
	Node string `json:"node,omitempty"`
	// NoObjection says that it approves or only comments, and does not request changes.
	NoObjection bool `json:"no_objection,omitempty"`
	Approves    bool `json:"approves,omitempty"`
}

// Check is a check run, check suite or commit status that failed, or on which somebody pressed a button.
type Check struct {
	HeadSHA string `json:"head_sha"`
	// ExternalID is the id that the App gave a check run. A suite has none.
	ExternalID string `json:"external_id,omitempty"`
	// Button is the identifier of the requested action.
	Button string `json:"button,omitempty"`
	// Pulls are the repository's own pull requests that a failure is on. A status does not say.
	Pulls []int `json:"pulls,omitempty"`
}

// MergeGroup is a commit that a merge queue has made of a pull request and those ahead of it.
type MergeGroup struct {
	HeadSHA string `json:"head_sha"`
	// BaseSHA is the commit without that pull request.
	BaseSHA string `json:"base_sha"`
	// Pull is zero if the group's branch does not name it.
	Pull int `json:"pull,omitempty"`
}
