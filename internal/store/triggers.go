package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/webhook"
)

// Slot is the place of at most one active session: a role on an issue or pull request.
type Slot struct {
	RepoID int64  `json:"repo_id"`
	Number int    `json:"number"`
	Role   string `json:"role"`
}

// Trigger is an authorised wish for a session.
type Trigger struct {
	Delivery     string          `json:"delivery"`
	Installation int64           `json:"installation"`
	Repo         webhook.Repo    `json:"repo"`
	Sender       webhook.Account `json:"sender"`
	Subject      webhook.Subject `json:"subject"`
	// Labels asked for the session, and come off when it ends.
	Labels []string `json:"labels,omitempty"`
	// Comments asked for the session.
	Comments []webhook.Comment `json:"comments,omitempty"`
	Grant    Grant             `json:"grant,omitzero"`

	// Chain is the chain that the session continues. It is empty if a person asked for the session.
	Chain string `json:"chain,omitempty"`
	// Feedback is what a hand-off or a wake-up has to tell the agent.
	Feedback []Feedback `json:"feedback,omitempty"`
	// Origin is the issue, as it stood, for which the subject was opened.
	Origin webhook.Subject `json:"origin,omitzero"`
}

// Feedback is somebody's words about earlier work.
type Feedback struct {
	// About says what the words are. It is Paddock's own text.
	About  string `json:"about"`
	Author string `json:"author"`
	// Member says that the author may start sessions.
	Member bool `json:"member,omitempty"`
	// Title is plain text, and Text is one whole piece of Markdown.
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
}

// Follow returns a trigger that continues the session's chain on a subject.
func (s *Session) Follow(delivery string, subject webhook.Subject) Trigger {
	trigger := Trigger{
		Delivery: delivery, Installation: s.Installation, Repo: s.Repo, Sender: s.Sender,
		Subject: subject, Chain: cmp.Or(s.Chain, s.ID), Origin: s.Origin,
	}
	if subject.Number != s.Subject.Number && s.Origin.Number == 0 {
		trigger.Origin = s.Subject
	}
	return trigger
}

// Grant is an admin's leave to reach extra hosts for one run.
type Grant struct {
	By    string   `json:"by"`
	Hosts []string `json:"hosts"`
}

// Again returns the trigger for a re-run. It shows the agent the same subject, starts a new
// chain, and carries over neither the labels, which have come off, nor a grant.
func (t Trigger) Again(delivery string, sender webhook.Account) Trigger {
	t.Delivery, t.Sender, t.Labels, t.Grant, t.Chain = delivery, sender, nil, Grant{}, ""
	return t
}

// HasLabel reports whether label, in any case, is one of those that asked for the session.
func (t Trigger) HasLabel(label string) bool {
	return slices.ContainsFunc(t.Labels, func(own string) bool { return strings.EqualFold(own, label) })
}

// merge folds triggers, oldest first, into the one that stands for them all.
func merge(triggers []Trigger) Trigger {
	merged := triggers[len(triggers)-1]
	merged.Labels, merged.Comments, merged.Feedback = nil, nil, nil
	for _, trigger := range triggers {
		merged.Feedback = append(merged.Feedback, trigger.Feedback...)
		merged.Origin = cmp.Or(trigger.Origin, merged.Origin)
		if trigger.Chain == "" {
			merged.Chain = ""
		}
		for _, label := range trigger.Labels {
			if !merged.HasLabel(label) {
				merged.Labels = append(merged.Labels, label)
			}
		}
		for _, comment := range trigger.Comments {
			if !slices.Contains(merged.Comments, comment) {
				merged.Comments = append(merged.Comments, comment)
			}
		}
		// Deliveries come out of order, so the latest view of the subject need not be the last.
		if trigger.Subject.AsOf.After(merged.Subject.AsOf) {
			merged.Subject = trigger.Subject
		}
		if trigger.Grant.By != "" {
			merged.Grant = trigger.Grant
		}
	}
	return merged
}

// AddTrigger leaves a trigger waiting in the slot of the named role, until [Store.Begin] takes it.
// A delivery adds to a slot at most once.
func (s *Store) AddTrigger(ctx context.Context, role string, trigger Trigger) (Slot, error) {
	waiting := Waiting{trigger, role}
	return waiting.slot(), s.transact(ctx, func(tx *sql.Tx) error { return waiting.insert(ctx, tx) })
}

func (w Waiting) slot() Slot { return Slot{RepoID: w.Repo.ID, Number: w.Subject.Number, Role: w.Role} }

func (w Waiting) insert(ctx context.Context, tx *sql.Tx) error {
	body, err := json.Marshal(w.Trigger)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx,
		`INSERT INTO triggers (delivery, repo_id, number, role, created_at, body)
		 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		w.Delivery, w.Repo.ID, w.Subject.Number, w.Role, time.Now().UnixMilli(), string(body))
	return err
}

// Waiting is a trigger that no session has taken yet.
type Waiting struct {
	Trigger
	Role string
}

// Waiting returns the triggers that wait on an issue or pull request, oldest first.
func (s *Store) Waiting(ctx context.Context, repoID int64, number int) ([]Waiting, error) {
	return waitingOn(ctx, s.db, repoID, number)
}

func waitingOn(ctx context.Context, db querier, repoID int64, number int) ([]Waiting, error) {
	rows, err := db.QueryContext(ctx,
		`SELECT role, body FROM triggers WHERE repo_id = $1 AND number = $2 AND session_id IS NULL
		 ORDER BY created_at, delivery`, repoID, number)
	return collect(rows, err, scanWaiting)
}

func scanWaiting(row scanner) (waiting Waiting, err error) {
	err = row.Scan(&waiting.Role, jsonColumn(&waiting.Trigger))
	return waiting, err
}

// WaitingIn returns the triggers that wait in a slot, oldest first.
func (s *Store) WaitingIn(ctx context.Context, slot Slot) ([]Trigger, error) {
	return waitingTriggers(ctx, s.db, slot)
}

func waitingTriggers(ctx context.Context, db querier, slot Slot) ([]Trigger, error) {
	all, err := waitingOn(ctx, db, slot.RepoID, slot.Number)
	var triggers []Trigger
	for _, waiting := range all {
		if waiting.Role == slot.Role {
			triggers = append(triggers, waiting.Trigger)
		}
	}
	return triggers, err
}

// Withdraw drops a trigger, unless a session has taken it.
func (s *Store) Withdraw(ctx context.Context, waiting Waiting) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			`DELETE FROM triggers WHERE delivery = $1 AND repo_id = $2 AND number = $3 AND role = $4 AND session_id IS NULL`,
			waiting.Delivery, waiting.Repo.ID, waiting.Subject.Number, waiting.Role)
		return err
	})
}

// FollowUp leaves a trigger waiting and enqueues the job that starts it. It is for callers that
// cannot load roles themselves.
func (s *Store) FollowUp(ctx context.Context, role string, trigger Trigger) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return s.followUp(ctx, tx, Waiting{trigger, role}) })
}

func (s *Store) followUp(ctx context.Context, tx *sql.Tx, waiting Waiting) error {
	if err := waiting.insert(ctx, tx); err != nil {
		return err
	}
	return s.enqueue(ctx, tx, followUpJob{waiting.slot()})
}
