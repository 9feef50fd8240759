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
		stored, err := getSession(ctx, tx, h.ID)
		if err != nil {
			return err
		}
		request, err := json.Marshal(Request{stored.Trigger, role})
		if err != nil {
			return err
		}
		return fenced(tx.ExecContext(ctx, `UPDATE sessions SET request = $1, mode = $2 WHERE id = $3 AND attempt = $4`,
			string(request), role.Sandbox.Mode, h.ID, h.attempt))
	})
	if err == nil {
		h.Role = role
	}
	return err
}
