package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/paddock-app/paddock/roles"
)

// promptStart is how long the role that a session was begun with counts as current.
const promptStart = 2 * time.Second

// Waited reports whether the session did anything but start as soon as it was begun.
func (h *Hold) Waited() bool { return h.attempt > 1 || time.Since(h.Created) > promptStart }

// Recast replaces the session's role with a later version of it.
func (h *Hold) Recast(ctx context.Context, role roles.Role) error {
	err := h.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// The row is written before it is read, so that a rename of the repository is not lost.
		if err := h.fence(ctx, tx); err != nil {
			return err
		}
		stored, err := getSession(ctx, tx, h.ID)
		if err != nil {
			return err
		}
		request, err := json.Marshal(Request{stored.Trigger, role})
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET request = $1, mode = $2 WHERE id = $3`, string(request), role.Sandbox.Mode, h.ID)
		return err
	})
	if err == nil {
		h.Role = role
	}
	return err
}
