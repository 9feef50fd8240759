package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// fetcher brings a remote's objects into a mirror.
type fetcher struct{ mirrorDir }

type fetchOptions struct {
	tags bool
	// listAll asks for git's older protocol, whose first answer lists every ref. The newer takes another request for that.
	listAll bool
}

func (f fetcher) fetch(ctx context.Context, remote Remote, source string, options fetchOptions) (string, error) {
	unlock, err := f.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	commit, err := f.fetchLocked(ctx, remote, source, options)
	if err != nil && looksDamaged.MatchString(err.Error()) {
		if err = repairer(f).repair(ctx, err); errors.Is(err, ErrRepaired) {
			return f.fetchLocked(ctx, remote, source, options)
		}
	}
	return commit, err
}

// fetchedRef is where a fetch of source is kept. Hashed names cannot collide as "a" and "a/b" do, or as
// "a" and "A" do on some file systems.
func fetchedRef(source string) string {
	return fmt.Sprintf("refs/fetched/%x", sha256.Sum256([]byte(source)))
}

func (f fetcher) fetchLocked(ctx context.Context, remote Remote, source string, options fetchOptions) (string, error) {
	ref := fetchedRef(source)
	// Under the mirror's lock, a lock on the ref can only be left from a fetch that was killed.
	if err := os.Remove(filepath.Join(string(f.repo), ref+".lock")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	args := []string{"-c", "core.fsync=committed", "-c", "core.fsyncMethod=batch"}
	if options.listAll {
		args = append(args, "-c", "protocol.version=0")
	}
	args = append(args, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
	refspecs := []string{"+" + source + ":" + ref}
	if options.tags {
		args, refspecs = append(args, "--prune"), append(refspecs, "+refs/tags/*:refs/tags/*")
	}
	if err := remote.read(ctx, f.repo, slices.Concat(args, []string{"--", remote.URL}, refspecs)...); err != nil {
		return "", fmt.Errorf("fetch %s: %w", source, err)
	}
	return f.repo.output(ctx, "rev-parse", "--verify", ref+"^{commit}")
}

// tagTrouble matches what git says when it has the branch, and cannot store or remove some tag.
var tagTrouble = regexp.MustCompile(`refs/tags/|packed-refs\.lock`)

// fetchWithTags also makes the mirror's tags those of the remote, unless they would fail the fetch.
func (f fetcher) fetchWithTags(ctx context.Context, remote Remote, source string) (string, error) {
	options := fetchOptions{tags: true, listAll: objectID.MatchString(source)}
	commit, err := f.fetch(ctx, remote, source, options)
	// In the older protocol, a server may refuse a commit that no ref names.
	if err != nil && tagTrouble.MatchString(err.Error()) || options.listAll && errors.Is(err, ErrNoSuchRef) {
		return f.fetch(ctx, remote, source, fetchOptions{})
	}
	return commit, err
}
