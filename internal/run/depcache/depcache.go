// Package depcache keeps what a repository's set-up has downloaded, for its later sessions.
//
// A cache is one tar file, which no sandbox ever sees: each session gets a copy of its own. A file is
// replaced whole and may be removed at any time, so any number of processes can share a directory.
package depcache

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/go-units"
)

const bufferBytes = 256 << 10

// commitRecord holds [Cache.Commit] in the global header with which a cache begins.
const commitRecord = "PADDOCK.commit"

// Limits bound the caches of one directory.
type Limits struct {
	// Bytes and Files are for one cache, and TotalBytes for all. The oldest are removed first.
	Bytes, Files, TotalBytes int64
	// Age counts from the first session that filled a cache, so that what is no longer used drops out.
	Age time.Duration
}

// DefaultLimits are the service's.
func DefaultLimits() Limits {
	return Limits{Bytes: 4 << 30, Files: 500_000, TotalBytes: 20 << 30, Age: 7 * 24 * time.Hour}
}

// Store is a directory of caches, in which each repository has a directory that is named by its id.
type Store struct {
	Dir    string
	Limits Limits
}

// Cache is one session's use of a cache.
type Cache struct {
	// Commit is the one whose set-up is saved.
	Commit string
	// InHistory, if not nil, reports whether the session may have what a commit's set-up saved. A commit
	// that has been purged must not come back through a cache.
	InHistory func(commit string) bool

	store Store
	path  string
	// created and contents describe what was restored, if anything was.
	created  time.Time
	contents listing
}

// Cache returns the cache that a repository's sessions share if they give the same key.
func (s Store) Cache(repositoryID int64, key []byte) *Cache {
	name := fmt.Sprintf("%.16x.tar", sha256.Sum256(key))
	return &Cache{store: s, path: filepath.Join(s.dirOf(repositoryID), name)}
}

// Restore fills an empty directory and returns the size of its files, which is zero if there is no
// cache. After an error the directory holds a part of it.
func (c *Cache) Restore(ctx context.Context, dir *os.Root) (bytes int64, err error) {
	file, err := os.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if c.store.expired(info) {
		return 0, nil
	}
	archive := tar.NewReader(bufio.NewReaderSize(file, bufferBytes))
	first, err := archive.Next()
	if err != nil {
		return 0, fmt.Errorf("restore the cache: %w", err)
	}
	if first.Typeflag != tar.TypeXGlobalHeader || c.InHistory != nil && !c.InHistory(first.PAXRecords[commitRecord]) {
		return 0, nil
	}
	contents, err := unpack(ctx, archive, dir)
	if err != nil {
		return 0, fmt.Errorf("restore the cache: %w", err)
	}
	c.created, c.contents = info.ModTime(), contents
	return contents.bytes, nil
}

// Save replaces the cache with a directory, unless that has the names and sizes that were restored.
// It trusts nothing in the directory, and follows no link.
func (c *Cache) Save(ctx context.Context, dir *os.Root) (saved bool, err error) {
	limits := c.store.Limits
	headers, contents, err := scan(ctx, dir, limits)
	if errors.Is(err, errTooLarge) {
		// It may have grown through versions that are no longer used, so the next session starts anew.
		return false, errors.Join(
			fmt.Errorf("it is past its limit of %s or %d files", units.BytesSize(float64(limits.Bytes)), limits.Files),
			os.RemoveAll(c.path))
	}
	if err != nil {
		return false, err
	}
	if contents == c.contents || contents.bytes == 0 {
		return false, nil
	}
	if err := c.write(ctx, dir, headers); err != nil {
		return false, err
	}
	return true, c.store.Prune()
}

func (c *Cache) write(ctx context.Context, dir *os.Root, headers []*tar.Header) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(c.path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	headers = slices.Insert(headers, 0, &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{commitRecord: c.Commit}})
	buffered := bufio.NewWriterSize(draft, bufferBytes)
	if err := errors.Join(pack(ctx, tar.NewWriter(buffered), dir, headers), buffered.Flush(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), c.path); err != nil {
		return err
	}
	return os.Chtimes(c.path, time.Time{}, c.created) // A zero time changes nothing.
}

func (s Store) expired(cache fs.FileInfo) bool { return time.Since(cache.ModTime()) > s.Limits.Age }
