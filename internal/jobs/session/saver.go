package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/prepared"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// saver is the [runner.Saver] of a fresh checkout of the default branch.
type saver struct {
	*start
	since time.Time
	// watch is nil unless it matters what set-up reads.
	watch  *prepared.Watch
	inputs prepared.Inputs
	// cacheOnly is [prepared.Workspace.CacheOnly].
	cacheOnly string
}

func newSaver(st *start) (sv *saver, err error) {
	sv = &saver{start: st, cacheOnly: runner.PerSession(st.session.Role)}
	if sv.cacheOnly == "" && len(st.session.Role.Setup) > 0 {
		sv.watch, err = prepared.NewWatch(st.loan.Dir)
	}
	sv.since = time.Now()
	return sv, err
}

func (sv *saver) SetupRan(outside string) {
	if sv.watch == nil {
		return
	}
	var variable string
	switch sv.inputs, variable = sv.watch.Inputs(sv.session.Role.Setup); {
	case outside != "":
		sv.cacheOnly = fmt.Sprintf("it leaves %.200q outside the workspace", outside)
	case variable != "":
		sv.cacheOnly = "it uses $" + variable
	}
}

func (sv *saver) Save(ctx context.Context, setup runner.Prepared, traces prepared.Traces) {
	traces.Names, traces.Since = []string{sv.session.ID, sv.loan.Branch}, sv.since
	if err := sv.save(ctx, setup, traces); err != nil {
		sv.noteTrouble("save", err)
		zerolog.Ctx(ctx).Warn().Str("error", sv.use.Trouble).Msg("the workspace was not prepared for later sessions")
	}
}

func (sv *saver) save(ctx context.Context, setup runner.Prepared, traces prepared.Traces) error {
	store, role := sv.worker.prepared(), sv.session.Role
	w := prepared.Workspace{Role: role.Name, Commit: setup.Commit, Created: time.Now(), Saved: time.Now()}
	if sv.earlier != nil {
		w.Created = sv.earlier.Created
	}
	sub := "."
	found, err := sv.surveyWhole(ctx, &w, setup, traces)
	if err == nil && w.CacheOnly != "" {
		sub = workspace.CacheDir
		found, err = traces.Survey(ctx, sv.loan.Dir, sub, store.Limits.Each, workspace.IsSessionFile)
	}
	if errors.Is(err, prepared.ErrTooLarge) {
		// It may have grown through versions that are no longer used, so the next session starts anew.
		return errors.Join(err, store.Drop(sv.key))
	}
	if e := sv.earlier; err != nil || w.CacheOnly != "" && e != nil && e.CacheOnly != "" && e.Cache == found.Cache {
		return err
	}
	w.Size, w.Cache = found.Size, found.Cache
	w.Overlay = w.CacheOnly == "" && w.Size.WorthOverlay() && runner.TakesOverlay(role) && sandbox.TryOverlay(ctx, sv.dir.temp()) == nil
	if len(w.Steps) == 0 && w.CacheOnly == "" && !w.Overlay {
		return nil
	}
	err = store.Save(sv.key, sv.dir.path(heldName), func(dir string) (prepared.Workspace, error) {
		ctx, stop := workspace.Quota{Bytes: 2 * store.Limits.Each.Bytes}.Watch(ctx, dir)
		defer stop()
		err := prepared.Copy(ctx, sv.loan.Dir, dir, sub, func(path string) bool { return workspace.IsSessionFile(path) || found.Secret[path] })
		if err == nil && w.Overlay {
			err = sv.index(ctx, dir)
		}
		return w, err
	})
	sv.use.Saved = err == nil
	return err
}

// surveyWhole completes the record of a whole workspace, or gives it the reason why only its cache can be saved.
func (sv *saver) surveyWhole(ctx context.Context, w *prepared.Workspace, setup runner.Prepared, traces prepared.Traces) (found prepared.Survey, err error) {
	if slices.ContainsFunc(setup.Steps, workspace.Step.Failed) {
		sv.cacheOnly = cmp.Or(sv.cacheOnly, "a submodule could not be fetched")
	}
	var config string
	if sv.cacheOnly == "" {
		if config, err = sv.loan.SharedConfig(); err == nil {
			found, err = traces.Survey(ctx, sv.loan.Dir, ".", sv.worker.prepared().Limits.Each, workspace.IsSessionFile)
		}
		if traces.In(config) {
			found.Marked = ".git/config"
		}
	}
	switch {
	case errors.Is(err, workspace.ErrHistoryChanged), errors.Is(err, prepared.ErrTooLarge), errors.Is(err, os.ErrPermission):
		sv.cacheOnly = err.Error()
	case err != nil:
		return found, err
	case found.Marked != "":
		sv.cacheOnly = fmt.Sprintf("it writes what belongs to one session into %.200q", found.Marked)
	}
	if w.CacheOnly = traces.Secrets.Redact(sv.cacheOnly); w.CacheOnly == "" {
		w.Toolchain, w.Steps, w.LeftOut, w.Needs, w.Inputs, w.GitConfig = sv.toolchain, setup.Steps, setup.LeftOut, sv.needs, sv.inputs, config
		w.Inputs.All = w.Inputs.All || sv.needs != workspace.Needs{}
	}
	return found, nil
}

// index has git note the saved files as a sandbox sees them, so that no session's git need read them all.
func (sv *saver) index(ctx context.Context, dir string) error {
	job, clone := sv.job(sv.session, sv.mirror), sv.loan.Clone
	job.Workspace.Dir, job.Workspace.At, job.Workspace.Needs = dir, sv.worker.commonPath(), sv.needs
	clone.At = job.Workspace.At
	return sv.mirror.Move(ctx, clone, clone.Start, false, sv.offline(job))
}
