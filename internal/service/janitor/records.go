package janitor

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/record"
)

// cleanStore expires the store's records, in one of the workers and about once an hour.
func (j *Janitor) cleanStore(ctx context.Context, keep config.Retention) error {
	often := min(time.Hour, keep.Transcripts, keep.Decisions, keep.Bundles, keep.Unpublished)
	due, err := j.store.Due(ctx, "retention", often)
	if err != nil {
		return err
	}
	if !due {
		return nil
	}
	forgotten, err := j.store.Deliveries.Forget(ctx, time.Now().Add(-keep.Deliveries))
	if forgotten > 0 {
		zerolog.Ctx(ctx).Info().Int64("count", forgotten).Msg("retention: deliveries forgotten")
	}
	return errors.Join(err,
		j.expireAll(ctx, record.TranscriptStream, keep.Transcripts, keep.Transcripts),
		j.expireAll(ctx, record.DecisionsStream, keep.Decisions, keep.Decisions),
		j.expireAll(ctx, record.BundleStream, keep.Bundles, keep.Unpublished),
	)
}

// expireAll deletes a stream from the sessions that are older than period or, if they keep work, than keptPeriod.
func (j *Janitor) expireAll(ctx context.Context, stream record.Stream, period, keptPeriod time.Duration) error {
	ids, err := j.store.Streams.SessionsWith(ctx, stream, time.Now().Add(-min(period, keptPeriod)))
	if err != nil {
		return err
	}
	due := func(s *record.Session) bool {
		switch age := time.Since(s.Finished); {
		case stream == record.BundleStream && s.Run.Work.OnlyInWorkspace():
			return false // It goes with its workspace.
		case s.KeepsWork():
			return age > keptPeriod
		default:
			return age > period
		}
	}
	count := 0
	for _, id := range ids {
		session, expired, err := j.store.Streams.Expire(ctx, id, stream, due)
		if err != nil {
			return err
		}
		if expired {
			count++
		}
		if expired && stream == record.BundleStream && session.KeepsWork() {
			warnOfLoss(ctx, &session, "retention.unpublished")
		}
	}
	if count > 0 {
		zerolog.Ctx(ctx).Info().Str("stream", string(stream)).Int("count", count).Msg("retention: streams deleted")
	}
	return nil
}

func warnOfLoss(ctx context.Context, s *record.Session, key string) {
	zerolog.Ctx(ctx).Warn().Str("session", s.ID).Str("repo", s.Repo.FullName()).Int("number", s.Subject.Number).
		Str("key", key).Msg("retention: work that was never published has been deleted")
}
