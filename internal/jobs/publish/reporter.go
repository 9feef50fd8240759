package publish

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// reporter writes a session's check runs, comments, labels and pull request.
type reporter struct {
	scope
	// state is the one to show. A session that a worker has taken and put back is shown as Queued.
	state record.State
	// gitHubURL is the site's, and pageURL that of the session's page, if there are pages.
	gitHubURL, pageURL string
	linkHosts          []string
}

func (p *Publisher) reporter(c scope, state record.State) reporter {
	return reporter{
		scope: c, state: state, gitHubURL: p.Settings.GitHubURL, pageURL: p.Settings.SessionURL(c.lease.Session.ID), linkHosts: p.Settings.LinkHosts,
	}
}

func (r reporter) describe() report.Session {
	described := report.Describe(r.lease.Session, r.gitHubURL)
	described.Started = r.state != record.Queued
	described.Links.Page, described.LinkHosts = r.pageURL, r.linkHosts
	return described
}

// conclude is the step [record.Conclude]. It also notes what the reports will say of the role's previous session.
func (r reporter) conclude(ctx context.Context) (record.Result, error) {
	s := r.lease.Session
	previous, found, err := r.store.Sessions.Previous(ctx, s)
	if err != nil {
		return nil, err
	}
	if found {
		record.Apply(s, s.DriftFrom(&previous))
	}
	return record.Concluded{}, nil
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

// put creates or updates a step's resource, exactly once. Progress is what earlier tries recorded. The
// final progress is applied to the session, and left for the caller to save.
func (r reporter) put(ctx context.Context, step record.Step, progress record.Write, it resource) error {
	sum := sha256.Sum256([]byte(it.content()))
	digest := hex.EncodeToString(sum[:16])
	if progress.Digest == digest {
		return nil
	}
	if progress.Intended && progress.ID == 0 {
		found, err := it.find(ctx)
		if err != nil {
			return err
		}
		progress.ID, progress.URL = found.id, found.url
	}
	progress.Intended, progress.Digest = true, ""
	for {
		// Saving before every request also proves that the session is still this worker's.
		if err := r.save(record.Wrote{Step: step, Write: progress}); err != nil {
			return err
		}
		if progress.ID == 0 {
			created, err := it.create(ctx)
			if err != nil {
				return err
			}
			progress.ID, progress.URL = created.id, created.url
		} else if err := it.update(ctx, progress.ID); github.Gone(err) {
			progress.ID = 0 // Somebody deleted it.
			continue
		} else if err != nil {
			return err
		}
		progress.Digest = digest
		record.Apply(r.lease.Session, record.Wrote{Step: step, Write: progress})
		return nil
	}
}
