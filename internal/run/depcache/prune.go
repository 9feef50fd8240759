package depcache

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
)

var (
	cacheName = regexp.MustCompile(`^[0-9a-f]{32}\.tar$`)
	draftName = regexp.MustCompile(`^draft-\d{5,10}$`)
)

// file is a cache, or a draft of one.
type file struct {
	fs.FileInfo
	path string
}

func (s Store) dirOf(repositoryID int64) string {
	return filepath.Join(s.Dir, strconv.FormatInt(repositoryID, 10))
}

// files lists what the store has written for a repository. Anything else there is somebody's own.
func (s Store) files(repositoryID int64) []file {
	var files []file
	entries, _ := os.ReadDir(s.dirOf(repositoryID)) // What cannot be listed stays.
	for _, entry := range entries {
		path := filepath.Join(s.dirOf(repositoryID), entry.Name())
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && (cacheName.MatchString(entry.Name()) || draftName.MatchString(entry.Name()) && startsAsTar(path)) {
			files = append(files, file{info, path})
		}
	}
	return files
}

// startsAsTar is true of an empty file too, which is how a draft begins.
func startsAsTar(path string) bool {
	const magic, offset = "ustar", 257
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, offset+len(magic))
	_, err = io.ReadFull(f, start)
	return errors.Is(err, io.EOF) || string(start[offset:]) == magic
}

// Repositories returns the ids of those that have a cache.
func (s Store) Repositories() []int64 {
	var ids []int64
	entries, _ := os.ReadDir(s.Dir) // What cannot be listed stays.
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil && !slices.Contains(ids, id) && len(s.files(id)) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// Remove deletes a repository's caches, and their directory unless it holds something else.
func (s Store) Remove(repositoryID int64) error {
	err := remove(s.files(repositoryID))
	_ = syscall.Rmdir(s.dirOf(repositoryID))
	return err
}

// Prune removes the caches that are too old, and then the oldest until the rest fit.
func (s Store) Prune() error {
	var caches, due []file
	for _, id := range s.Repositories() {
		caches = append(caches, s.files(id)...)
	}
	slices.SortFunc(caches, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, c := range caches {
		if total += c.Size(); total > s.Limits.TotalBytes || s.expired(c) {
			due = append(due, c)
		}
	}
	return remove(due)
}

func remove(files []file) error {
	var errs []error
	for _, f := range files {
		if err := os.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
