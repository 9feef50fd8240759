package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

const (
	// usedDir has an empty file for each commit that was asked for, with the time of its last use.
	usedDir = "used"
	// compactedFile has the time of the last compaction, and lists what that kept.
	compactedFile = baseDir + "/compacted"

	// KeepUnused is how long a mirror keeps a commit that nothing needs.
	KeepUnused   = 24 * time.Hour
	compactEvery = time.Hour
	// maxBehind is how many commits a base pack may lack before it is replaced, since each clone packs those anew.
	maxBehind = 200
)

// CompactionDue reports whether it is time for [Mirror.Compact].
func (m *Mirror) CompactionDue() bool {
	last, err := os.Stat(m.path(compactedFile))
	return err != nil || time.Since(last.ModTime()) > compactEvery
}

// Compact repacks the mirror, and drops every object outside the history of the needed commits, of the
// tags, of the latest clone's base, and of the commits that were used since a time. It does nothing before the first
// clone. Jobs may go on meanwhile, but none of a clone for which [ReadsMirror] holds.
func (m *Mirror) Compact(ctx context.Context, needed []string, since time.Time) error {
	latest, _ := os.ReadFile(m.path(latestBaseFile))
	if !objectID.Match(latest) {
		return nil
	}
	before, _ := os.ReadFile(m.path(compactedFile))
	// After a failure, the next try waits its turn too.
	if err := os.WriteFile(m.path(compactedFile), nil, 0o600); err != nil {
		return err
	}
	// This may take long, so it comes before the lock that holds up new sessions.
	current, err := m.lender().basePackFor(ctx, string(latest), maxBehind)
	if err != nil {
		return err
	}
	unlock, err := m.lockDir(ctx, usedDir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer unlock()

	bases := slices.DeleteFunc(m.lender().basePacks(), func(b basePack) bool { return b.commit != current.commit && b.used.Before(since) })
	wanted := append(slices.Clone(needed), string(latest))
	for commit, used := range m.stamps(usedDir) {
		if !used.Before(since) {
			wanted = append(wanted, commit)
		} else if err := os.Remove(m.path(usedDir, commit)); err != nil {
			return err
		}
	}
	for _, base := range bases {
		wanted = append(wanted, base.commit)
	}
	c := compactor{m.mirrorDir}
	commits, err := c.present(ctx, wanted)
	if err != nil {
		return err
	}
	tags, err := m.tags(ctx)
	if err != nil {
		return err
	}
	kept := fmt.Sprintln(commits, len(bases), tags)
	if kept != string(before) {
		if err := c.keepOnly(ctx, commits, tags, bases); err != nil {
			return fmt.Errorf("compact the mirror %s: %w", m.repo, err)
		}
	}
	return os.WriteFile(m.path(compactedFile), []byte(kept), 0o600)
}

// compactor rewrites a mirror that no job is using.
type compactor struct{ mirrorDir }

// present returns those of the commits that the mirror has, in order and once each.
func (c compactor) present(ctx context.Context, commits []string) ([]string, error) {
	commits = slices.DeleteFunc(slices.Sorted(slices.Values(commits)), func(id string) bool { return !objectID.MatchString(id) })
	answers, err := c.repo.feed(ctx, strings.Join(slices.Compact(commits), "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var found []string
	for answer := range strings.SplitSeq(answers, "\n") {
		if id, ok := strings.CutSuffix(answer, " commit"); ok {
			found = append(found, id)
		}
	}
	return found, err
}

// keepOnly writes the new pack and the refs before it removes anything, so that it can be interrupted.
func (c compactor) keepOnly(ctx context.Context, commits []string, tags []tag, bases []basePack) error {
	revisions, packs := slices.Concat(commits, objectsOf(tags)), map[string]bool{}
	for _, base := range bases {
		revisions, packs[base.name] = append(revisions, "^"+base.commit), true
	}
	rest, err := c.repo.writePack(ctx, c.objects(), revisions)
	if err != nil {
		return err
	}
	packs[rest] = true
	if err := c.setRefs(ctx, commits); err != nil {
		return err
	}
	return errors.Join(
		purge.Matching(c.path(baseDir), func(path string) bool {
			commit := filepath.Base(path)
			return objectID.MatchString(commit) && !slices.ContainsFunc(bases, func(b basePack) bool { return b.commit == commit })
		}),
		purge.Matching(c.path("objects", "pack"), func(path string) bool {
			return !packs[strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))]
		}),
		purge.Matching(c.objects(), func(path string) bool { return filepath.Base(path) != "pack" && filepath.Base(path) != "info" }),
	)
}

// setRefs leaves the tags and one ref for each commit, since a fetch takes all that a ref leads to for present.
func (c compactor) setRefs(ctx context.Context, commits []string) error {
	// No fetch is running, so a lock can only be left from a git that was killed.
	isLock := func(path string) bool { return filepath.Ext(path) == ".lock" }
	if err := errors.Join(purge.Matching(c.path("refs", "fetched"), isLock), purge.Matching(c.path(), isLock)); err != nil {
		return err
	}
	listing, err := c.repo.output(ctx, "for-each-ref", "--format=%(refname)", "refs/fetched")
	if err != nil {
		return err
	}
	commands := map[string]string{}
	for ref := range strings.FieldsSeq(listing) {
		commands[ref] = "delete " + ref + "\n"
	}
	for _, commit := range commits {
		commands[fetchedRef(commit)] = "update " + fetchedRef(commit) + " " + commit + "\n"
	}
	_, err = c.repo.feed(ctx, strings.Join(slices.Collect(maps.Values(commands)), ""), "-c", "core.fsync=committed", "update-ref", "--stdin")
	return err
}
