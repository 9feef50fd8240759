package workspace

import (
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// ErrRepaired says that a step failed because the mirror was damaged, and that the damaged parts
// have been removed. Start again from the fetch, which brings them back. It is an [ErrUnavailable].
var ErrRepaired error = repairedError{}

type repairedError struct{}

func (repairedError) Error() string        { return "the mirror was damaged and must be fetched again" }
func (repairedError) Is(target error) bool { return target == ErrUnavailable }

// looksDamaged matches what git says about a broken repository. A match only starts a verification.
var looksDamaged = regexp.MustCompile(`(?i)corrupt|bad (object|config|tree|ref)|not a git repository|broken|inflate|` +
	`unable to (read|unpack|resolve)|(could not|cannot) read ([0-9a-f]|object)|missing \w+ object|necessary objects|unresolved delta|` +
	`is empty|too small|packfile|packed-refs|collision|unpack-objects failed|invalid index-pack output`)

// repairer removes the damaged parts of a mirror.
type repairer struct{ mirrorDir }

// ifDamaged returns [ErrRepaired] if the mirror turns out to be damaged, and otherwise failure.
func (r repairer) ifDamaged(ctx context.Context, failure error) error {
	unlock, err := r.lock(ctx)
	if err != nil {
		return failure
	}
	defer unlock()
	return r.repair(ctx, failure)
}

// repair is ifDamaged for a caller that holds the lock. The mirror is repaired in place and keeps every
// sound file, because other jobs read from it.
func (r repairer) repair(ctx context.Context, failure error) error {
	// A git that was killed, or never ran, has said nothing about the mirror.
	_, err := r.repo.output(ctx, "fsck", "--no-dangling", "--no-reflogs", "--no-progress", "--connectivity-only")
	if verdict, ran := errors.AsType[*gitError](err); err != nil && (!ran || verdict.code < 0) {
		return failure
	}
	connected := err == nil
	// Without refs, the next fetch assumes that no object is here, and so restores those that were removed.
	if !connected {
		if err := r.reset(ctx); err != nil {
			return fmt.Errorf("repair the mirror %s: %w", r.repo, err)
		}
	}
	damaged, err := r.damagedFiles(ctx)
	if err != nil || connected && len(damaged) == 0 {
		return failure
	}
	if err := errors.Join(r.reset(ctx), removeEach(damaged)); err != nil {
		return fmt.Errorf("repair the mirror %s: %w", r.repo, err)
	}
	return ErrRepaired
}

// reset makes everything but the objects new.
func (r repairer) reset(ctx context.Context) error {
	var paths []string
	for _, name := range []string{"HEAD", "config", "config.lock", "refs", "packed-refs", "shallow"} {
		paths = append(paths, filepath.Join(string(r.repo), name))
	}
	if err := removeEach(paths); err != nil {
		return err
	}
	return initMirror(ctx, r.repo)
}

// damagedFiles lists the loose objects and the packs whose content does not match their checksums.
func (r repairer) damagedFiles(ctx context.Context) ([]string, error) {
	objects := os.DirFS(r.objects())
	loose, _ := fs.Glob(objects, "??/*") // the patterns are well formed
	indexes, _ := fs.Glob(objects, "pack/pack-*.idx")
	var damaged []string
	for _, name := range loose {
		id, path := strings.Replace(name, "/", "", 1), filepath.Join(r.objects(), name)
		if !objectID.MatchString(id) {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if !inflatesTo(file, id) {
			damaged = append(damaged, path)
		}
		_ = file.Close()
	}
	for _, name := range indexes {
		stem := filepath.Join(r.objects(), strings.TrimSuffix(name, ".idx"))
		if _, err := r.repo.output(ctx, "index-pack", "--verify", stem+".pack"); exitedWith(err, 128) {
			damaged = append(damaged, stem+".idx", stem+".pack", stem+".rev")
		} else if err != nil {
			return nil, err
		}
	}
	return damaged, nil
}

func inflatesTo(object io.Reader, id string) bool {
	content, err := zlib.NewReader(object)
	if err != nil {
		return false
	}
	sum := sha1.New()
	_, err = io.Copy(sum, content)
	return err == nil && hex.EncodeToString(sum.Sum(nil)) == id
}

func removeEach(paths []string) error {
	var errs []error
	for _, path := range paths {
		errs = append(errs, os.RemoveAll(path))
	}
	return errors.Join(errs...)
}
