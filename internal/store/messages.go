package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// listenTimeout keeps an outage of the store from stalling an agent's calls.
const listenTimeout = 5 * time.Second

// Listen moves the messages that wait in the session's slot into its record, if they can still reach its agent.
func (l *Lease) Listen() error {
	s := l.Session
	if !s.Listening() {
		return nil
	}
	ctx, stop := context.WithTimeout(context.Background(), listenTimeout)
	defer stop()
	slot := s.Slot()
	waiting, err := waitingTriggers(ctx, l.store.db, slot)
	if waiting = slices.DeleteFunc(waiting, func(t record.Trigger) bool { return !s.Takes(t) }); err != nil || len(waiting) == 0 {
		return err
	}
	return l.write(l.store.atomically, func(ctx context.Context, tx *sql.Tx) error {
		if err := l.save(ctx, tx); err != nil || !s.Listening() {
			return err
		}
		byPerson := false
		for _, trigger := range waiting {
			taken, err := changed(tx.ExecContext(ctx,
				`UPDATE triggers SET session_id = $1
				 WHERE delivery = $2 AND repo_id = $3 AND number = $4 AND role = $5 AND coalesce(session_id, $1) = $1`,
				l.id, trigger.Delivery, slot.RepoID, slot.Number, slot.Role))
			if err != nil {
				return err
			}
			if taken {
				record.Apply(s, record.AnotherTurn{Messages: trigger.Messages()})
				byPerson = byPerson || !trigger.Sender.Bot
			}
		}
		if byPerson {
			if err := l.beginChain(ctx, tx); err != nil {
				return err
			}
		}
		return saveProgress(ctx, tx, s)
	})
}
