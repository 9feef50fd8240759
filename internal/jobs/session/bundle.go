package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// bundleTime bounds the commands that make a bundle, which run in a clone that the agent has set up.
const bundleTime = 5 * time.Minute

// bundler does the step [record.Bundle].
type bundler struct{ scope }

func (b bundler) bundle(ctx context.Context) (record.Result, error) {
	s := b.lease.Session
	if here, err := b.dir.has(s.Run); err != nil {
		return nil, err
	} else if !here {
		return record.WorkspaceAbsent{}, nil
	}
	mirror, err := openMirror(ctx, b.scope)
	if err != nil {
		return nil, err
	}
	if s.Run.Work.Saved {
		if err := errors.Join(b.save(record.Bundling{}), b.lease.Delete(record.LFSStream)); err != nil {
			return nil, err
		}
	}
	var collected workspace.Collected
	err = b.store(record.BundleStream, func(w io.Writer) (err error) {
		collected, err = b.collect(ctx, mirror, w)
		return err
	})
	if clone := b.clone(s); err == nil && collected.Bundled && clone.HasLFS() {
		err = b.store(record.LFSStream, func(w io.Writer) error {
			return mirror.ArchiveLFS(ctx, clone, b.worker.Store.Streams.Read(ctx, s.ID, record.BundleStream), w)
		})
	}
	if err != nil || !collected.Bundled { // Part of a bundle is of no use.
		err = errors.Join(err, b.lease.Delete(record.BundleStream), b.lease.Delete(record.LFSStream))
	}
	if err != nil {
		return nil, err
	}
	collected.Redact(b.secrets)
	return record.Collected(collected), nil
}

func (b bundler) collect(ctx context.Context, mirror *workspace.Mirror, w io.Writer) (workspace.Collected, error) {
	ctx, stop := context.WithTimeout(ctx, bundleTime)
	defer stop()
	s := b.lease.Session
	leftovers := workspace.Leftovers{
		// It quotes no issue: GitHub would act on a "fixes #1" in a title.
		Message: fmt.Sprintf("Apply the %s role's changes for #%d", s.Role.Name, s.Subject.Number),
		Name:    s.Run.Bot.Name, Email: s.Run.Bot.Email,
		// A session that has failed may have filled the disk, which stays full until its commits are saved.
		FitDisk: s.Run.Outcome == roles.Failed,
	}
	return mirror.Collect(ctx, b.clone(s), leftovers, b.offline(b.job(s, mirror)), w)
}
