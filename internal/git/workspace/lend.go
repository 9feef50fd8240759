package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// ObjectsSuffix is added to a clone's directory to name the one that holds its history.
const ObjectsSuffix = "-objects"

// A mirror holds other pull requests' commits, and those that the remote has dropped, so no sandbox sees
// it. A clone gets a link to one base pack, and a small pack of its own with the rest of its history.

// basePack is a pack in the mirror that holds exactly one commit and its history. A file in baseDir
// records it: that is named after the commit, holds the pack's name, and has the time of its last use.
type basePack struct {
	commit, name string
	used         time.Time
}

const (
	baseDir = "bases"
	// latestBaseFile holds the base commit of the latest clone.
	latestBaseFile = baseDir + "/latest"
)

// packSuffixes are those of a pack's files, in the order in which they must appear.
func packSuffixes() []string { return []string{".pack", ".idx"} }

// ObjectsOf returns the directory that a clone has as its alternate. Its sandbox must be able to read that.
func (d mirrorDir) ObjectsOf(c Clone) string {
	if ReadsMirror(c.Dir) {
		return d.objects()
	}
	return c.Dir + ObjectsSuffix
}

// ReadsMirror reports whether the clone in dir is one that the first release made, which has the whole
// mirror as its alternate.
func ReadsMirror(dir string) bool {
	_, noClone := os.Lstat(dir)
	_, noObjects := os.Lstat(dir + ObjectsSuffix)
	return noClone == nil && errors.Is(noObjects, fs.ErrNotExist)
}

// lender gives clones their history, and keeps the base packs for that.
type lender struct{ mirrorDir }

// lend fills a clone's object directory with the history of its two commits, in place of what that held.
// It returns the tags in that history.
func (l lender) lend(ctx context.Context, c Clone) ([]tag, error) {
	release, err := l.use(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	tags, err := l.tags(ctx, c.Start, c.BaseCommit)
	if err != nil {
		return nil, err
	}
	return tags, l.lendPacks(ctx, c, tags)
}

func (l lender) lendPacks(ctx context.Context, c Clone, tags []tag) error {
	base, err := l.basePackFor(ctx, c.BaseCommit, math.MaxInt)
	if err != nil {
		return err
	}
	objects := c.Dir + ObjectsSuffix
	packs := filepath.Join(objects, "pack")
	// A container's user is not the service's, so the umask must not count.
	if err := errors.Join(os.RemoveAll(packs), os.MkdirAll(packs, 0o755), os.Chmod(objects, 0o755), os.Chmod(packs, 0o755)); err != nil {
		return err
	}
	for _, suffix := range packSuffixes() {
		if err := linkOrCopy(l.path("objects", "pack", base.name+suffix), filepath.Join(packs, base.name+suffix)); err != nil {
			return err
		}
	}
	if c.Start != base.commit || c.BaseCommit != base.commit || len(tags) > 0 {
		if _, err := l.repo.writePack(ctx, objects, append(objectsOf(tags), c.Start, c.BaseCommit, "^"+base.commit)); err != nil {
			return err
		}
	}
	return errors.Join(os.Chtimes(l.path(baseDir, base.commit), time.Time{}, time.Now()), os.WriteFile(l.path(latestBaseFile), []byte(c.BaseCommit), 0o600))
}

// restoreObjects lends a clone its history again if that has been damaged, and reports whether it had been.
func (l lender) restoreObjects(ctx context.Context, c Clone) (damaged bool) {
	verify := l.repo.git(ctx, "rev-list", "--quiet", "--objects", "--no-walk", c.Start, c.BaseCommit)
	verify.Env = append(verify.Env, "GIT_OBJECT_DIRECTORY="+l.ObjectsOf(c))
	if _, _, err := run(ctx, verify); err == nil {
		return false
	}
	if !ReadsMirror(c.Dir) {
		_, _ = l.lend(ctx, c) // The caller has a failure to report, and its next try comes here again.
	}
	return true
}

// basePackFor returns the base pack that lacks the least of a commit's history. It makes one if each
// has something else too, or is more than maxBehind commits behind.
func (l lender) basePackFor(ctx context.Context, commit string, maxBehind int) (basePack, error) {
	if base, found := l.nearestBasePack(ctx, commit, maxBehind); found {
		return base, nil
	}
	unlock, err := l.lockDir(ctx, baseDir, syscall.LOCK_EX)
	if err != nil {
		return basePack{}, err
	}
	defer unlock()
	if base, found := l.nearestBasePack(ctx, commit, maxBehind); found { // Another session has just made it.
		return base, nil
	}
	name, err := l.repo.writePack(ctx, l.objects(), []string{commit})
	if err != nil {
		return basePack{}, err
	}
	return basePack{commit: commit, name: name}, os.WriteFile(l.path(baseDir, commit), []byte(name), 0o600)
}

func (l lender) nearestBasePack(ctx context.Context, commit string, maxBehind int) (nearest basePack, found bool) {
	for _, base := range l.basePacks() {
		if base.commit == commit {
			return base, true
		}
		var ahead, behind int
		counts, _ := l.repo.output(ctx, "rev-list", "--count", "--left-right", base.commit+"..."+commit) // A damaged one is of no use.
		if _, err := fmt.Sscan(counts, &ahead, &behind); err == nil && ahead == 0 && behind <= maxBehind {
			nearest, found, maxBehind = base, true, behind
		}
	}
	return nearest, found
}

// basePacks leaves out those that a repair has removed.
func (l lender) basePacks() []basePack {
	var packs []basePack
	for commit, used := range l.stamps(baseDir) {
		name, _ := os.ReadFile(l.path(baseDir, commit))
		_, noPack := os.Stat(l.path("objects", "pack", string(name)+".pack"))
		_, noIndex := os.Stat(l.path("objects", "pack", string(name)+".idx"))
		if noPack == nil && noIndex == nil {
			packs = append(packs, basePack{commit: commit, name: string(name), used: used})
		}
	}
	return packs
}

// writePack packs what the revisions select into an object directory. It returns the pack's name, or ""
// if they select nothing.
func (r repository) writePack(ctx context.Context, objects string, revisions []string) (string, error) {
	cmd := r.git(ctx, "pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset", filepath.Join(objects, "pack", "pack"))
	// Git drafts a pack in its object directory, and the two may be on different volumes.
	cmd.Env = append(cmd.Env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quote(filepath.Join(string(r), "objects")))
	cmd.Stdin = strings.NewReader(strings.Join(revisions, "\n") + "\n")
	sum, _, err := run(ctx, cmd)
	if err != nil || sum == "" {
		return "", err
	}
	return "pack-" + sum, nil
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Chmod(0o444), copied.Sync(), copied.Close())
}
