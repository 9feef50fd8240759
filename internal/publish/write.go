package publish

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
)

// How often a write may fail while GitHub is reachable. With the queue's pauses, a push is given up
// after half a minute, since nothing else is written until then, and the rest after a minute and a half.
const (
	maxPushSetbacks  = 6
	maxWriteSetbacks = 8
)

// persevere runs write, and returns its error only if another try is worth it. Otherwise the write
// is marked as abandoned, with the reason.
func (p *publication) persevere(ctx context.Context, progress *store.Write, maxSetbacks int, write func(context.Context) error) error {
	if progress.Abandoned != "" {
		return nil
	}
	err := write(ctx)
	if err == nil || ctx.Err() != nil || hub.RateLimited(err) || errors.Is(err, store.ErrHoldLost) {
		return err
	}
	if !hub.Permanent(err) && !errors.Is(err, workspace.ErrBranchMoved) && !errors.Is(err, errBranchDeleted) {
		if p.repo.Reachable(ctx) {
			progress.Setbacks++
		}
		if progress.Setbacks < maxSetbacks {
			return err
		}
	}
	progress.Abandoned = p.Secrets.Redact(hub.Explain(err))
	zerolog.Ctx(ctx).Error().Err(err).Msg("a write to GitHub was given up")
	return nil
}

// located is where on GitHub something was written. Its zero value means nowhere.
type located struct {
	id  int64
	url string
}

// resource is something on GitHub that is created once and then kept up to date.
type resource interface {
	// content is everything that is written, in any form.
	content() string
	find(ctx context.Context) (located, error)
	create(ctx context.Context) (located, error)
	update(ctx context.Context, id int64) error
}

// put makes GitHub hold exactly one copy of r, with its present content.
func (p *publication) put(ctx context.Context, progress *store.Write, r resource) error {
	sum := sha256.Sum256([]byte(r.content()))
	digest := hex.EncodeToString(sum[:16])
	if progress.Digest == digest {
		return nil
	}
	if progress.Intended && progress.ID == 0 {
		found, err := r.find(ctx)
		if err != nil {
			return err
		}
		progress.ID, progress.URL = found.id, found.url
	}
	// Saving before every request also proves that the session is still this worker's.
	progress.Intended, progress.Digest = true, ""
	if err := p.Save(ctx); err != nil {
		return err
	}
	if progress.ID != 0 {
		err := r.update(ctx, progress.ID)
		if err == nil {
			progress.Digest = digest
		}
		if !hub.Gone(err) {
			return err
		}
		// Somebody deleted it. A try that still had its id would not look for the new one.
		progress.ID = 0
		if err := p.Save(ctx); err != nil {
			return err
		}
	}
	created, err := r.create(ctx)
	if err == nil {
		progress.ID, progress.URL, progress.Digest = created.id, created.url, digest
	}
	return err
}
