package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"
)

// maxUnread bounds the mail that waits for one role in one repository. Mail that stays with an issue is
// counted for that issue alone, so that outsiders cannot fill a role's mailbox.
const maxUnread = 100

// ErrMailboxFull means that a role has as much unread mail as it may.
var ErrMailboxFull = fmt.Errorf("the role has %d unread messages already", maxUnread)

// Reach says which of its recipient's sessions may read a message.
type Reach string

// The reaches.
const (
	ReachRepository Reach = "repository"
	// ReachIssue is the sender's issue and its pull requests.
	ReachIssue Reach = "issue"
	// ReachUnknown is that of mail from before reaches were stored. Its reader settles it with [Lease.SetReach].
	ReachUnknown Reach = "unknown"
)

// Letter is a message from one role to another in the same repository.
type Letter struct {
	ID string
	// Sender is a role, and Number is the issue or pull request that it was working on.
	Sender string
	Number int
	// Issue is the sender's [record.Session.Issue].
	Issue         int
	Reach         Reach
	Sent          time.Time
	Subject, Body string
}

// SendMail leaves a message for a role in the session's repository. A session that sends the same
// message twice leaves it once.
func (l *Lease) SendMail(ctx context.Context, role string, reach Reach, subject, body string) error {
	id := fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", l.id, role, subject, body)))
	confinedTo := 0
	if reach == ReachIssue {
		confinedTo = l.Session.Issue
	}
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if err := l.fence(ctx, tx); err != nil {
			return err
		}
		var unread int
		var latest int64
		err := tx.QueryRowContext(ctx,
			`SELECT count(*) FILTER (WHERE CASE reach WHEN 'issue' THEN issue ELSE 0 END = $4), coalesce(max(sent_at), 0)
			 FROM mail WHERE repo_id = $1 AND recipient = $2 AND id <> $3`,
			l.Session.Repo.ID, role, id, confinedTo).Scan(&unread, &latest)
		if err != nil {
			return err
		}
		if unread >= maxUnread {
			return ErrMailboxFull
		}
		// Messages keep their order even within a millisecond.
		_, err = tx.ExecContext(ctx,
			`INSERT INTO mail (id, repo_id, recipient, sender, number, sent_at, subject, body, issue, reach)
			 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`,
			id, l.Session.Repo.ID, role, l.Session.Role.Name, l.Session.Subject.Number, max(time.Now().UnixMilli(), latest+1),
			storable(subject), storable(body), l.Session.Issue, reach)
		return err
	})
}

// Mail returns the unread mail of the session's role in its repository, oldest first. It leaves out what
// is known to stay with another issue.
func (l *Lease) Mail(ctx context.Context) ([]Letter, error) {
	rows, err := l.store.db.QueryContext(ctx,
		`SELECT id, sender, number, issue, reach, sent_at, subject, body FROM mail
		 WHERE repo_id = $1 AND recipient = $2 AND (reach <> 'issue' OR issue = $3) ORDER BY sent_at, id`,
		l.Session.Repo.ID, l.Session.Role.Name, l.Session.Issue)
	return collect(rows, err, func(row scanner) (Letter, error) {
		var l Letter
		err := row.Scan(&l.ID, &l.Sender, &l.Number, &l.Issue, &l.Reach, timeColumn(&l.Sent), &l.Subject, &l.Body)
		return l, err
	})
}

// SetReach settles the reach of a message that had none.
func (l *Lease) SetReach(ctx context.Context, id string, reach Reach) error {
	_, err := l.store.db.ExecContext(ctx, `UPDATE mail SET reach = $1 WHERE id = $2 AND reach = 'unknown'`, reach, id)
	return err
}

func (l *Lease) discardReadMail(ctx context.Context, tx *sql.Tx) error {
	for _, id := range l.Session.Run.Tools.MailRead {
		if _, err := tx.ExecContext(ctx, `DELETE FROM mail WHERE id = $1`, id); err != nil {
			return err
		}
	}
	return nil
}
