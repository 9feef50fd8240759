package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// maxUnread bounds the mail that waits for one role in one repository.
const maxUnread = 100

// ErrMailboxFull means that a role has as much unread mail as it may.
var ErrMailboxFull = fmt.Errorf("the role has %d unread messages already", maxUnread)

// Tools is what a session's use of the built-in tools leaves for the jobs that follow.
type Tools struct {
	// HandOff is the role whose label the agent applied. The session's role declares that hand-off.
	HandOff string `json:"hand_off,omitempty"`
	// Review is the text of the review that the agent submitted, with its remarks on lines.
	Review string `json:"review,omitempty"`
	// PullTitle and PullBody are the agent's words for a pull request that the session opens.
	PullTitle string `json:"pull_title,omitempty"`
	PullBody  string `json:"pull_body,omitempty"`
	// MailRead has the ids of the messages that count as read once the session has finished.
	MailRead []string `json:"mail_read,omitempty"`
}

// Letter is a message from one role to another in the same repository.
type Letter struct {
	ID string
	// Sender is a role, and Number is the issue or pull request that it was working on.
	Sender        string
	Number        int
	Sent          time.Time
	Subject, Body string
}

// SendMail leaves a message for a role in the session's repository. A session that sends the same
// message twice leaves it once.
func (h *Hold) SendMail(ctx context.Context, role, subject, body string) error {
	id := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", h.ID, role, subject, body)))
	return h.store.transact(ctx, func(tx *sql.Tx) error {
		if err := h.fence(ctx, tx); err != nil {
			return err
		}
		var unread int
		var latest int64
		err := tx.QueryRowContext(ctx,
			`SELECT count(*), coalesce(max(sent_at), 0) FROM mail WHERE repo_id = $1 AND recipient = $2 AND id <> $3`,
			h.Repo.ID, role, id).Scan(&unread, &latest)
		if err != nil {
			return err
		}
		if unread >= maxUnread {
			return ErrMailboxFull
		}
		// Messages keep their order even within a millisecond.
		_, err = tx.ExecContext(ctx,
			`INSERT INTO mail (id, repo_id, recipient, sender, number, sent_at, subject, body)
			 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING`,
			id, h.Repo.ID, role, h.Role.Name, h.Subject.Number, max(time.Now().UnixMilli(), latest+1), storable(subject), storable(body))
		return err
	})
}

// Mail returns the unread mail of the session's role in its repository, oldest first.
func (h *Hold) Mail(ctx context.Context) ([]Letter, error) {
	rows, err := h.store.db.QueryContext(ctx,
		`SELECT id, sender, number, sent_at, subject, body FROM mail WHERE repo_id = $1 AND recipient = $2 ORDER BY sent_at, id`,
		h.Repo.ID, h.Role.Name)
	return collect(rows, err, func(row scanner) (Letter, error) {
		var l Letter
		err := row.Scan(&l.ID, &l.Sender, &l.Number, timeColumn(&l.Sent), &l.Subject, &l.Body)
		return l, err
	})
}

func (h *Hold) discardReadMail(ctx context.Context, tx *sql.Tx) error {
	for _, id := range h.Run.Tools.MailRead {
		if _, err := tx.ExecContext(ctx, `DELETE FROM mail WHERE id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// fence keeps the session from being taken over until tx ends, or says that it has been.
func (h *Hold) fence(ctx context.Context, tx *sql.Tx) error {
	return fenced(tx.ExecContext(ctx, `UPDATE sessions SET attempt = attempt WHERE id = $1 AND attempt = $2`, h.ID, h.attempt))
}

// Notebook is the notes of a session's role in its repository.
type Notebook struct{ hold *Hold }

// Notebook returns the notes that the store keeps for the session's role.
func (h *Hold) Notebook() Notebook { return Notebook{h} }

// Read returns the notes, or "" if there are none.
func (n Notebook) Read(ctx context.Context) (string, error) {
	h := n.hold
	var text string
	err := h.store.db.QueryRowContext(ctx, `SELECT body FROM notes WHERE repo_id = $1 AND role = $2`, h.Repo.ID, h.Role.Name).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return text, err
}

// Write replaces the notes.
func (n Notebook) Write(ctx context.Context, text string) error {
	h := n.hold
	return h.store.transact(ctx, func(tx *sql.Tx) error {
		if err := h.fence(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO notes (repo_id, role, updated_at, body) VALUES ($1, $2, $3, $4)
			 ON CONFLICT (repo_id, role) DO UPDATE SET updated_at = excluded.updated_at, body = excluded.body`,
			h.Repo.ID, h.Role.Name, time.Now().UnixMilli(), storable(text))
		return err
	})
}
