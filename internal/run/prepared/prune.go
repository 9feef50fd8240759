package prepared

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

var (
	// recordName matches the archives of earlier releases too, which go as damaged records do.
	recordName = regexp.MustCompile(`^[0-9a-f]{32}\.(json|json\.new|tar)$`)
	treeName   = regexp.MustCompile(`^[A-Z2-7]{26}$`)
)

// named lists the paths in dir that the store has written. Anything else there is somebody's own.
func named(dir string, pattern *regexp.Regexp) []string {
	var paths []string
	entries, _ := os.ReadDir(dir) // What cannot be listed stays.
	for _, entry := range entries {
		if pattern.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Repositories returns the ids of those that have a record.
func (s Store) Repositories() []int64 {
	var ids []int64
	entries, _ := os.ReadDir(s.Records) // What cannot be listed stays.
	for _, entry := range entries {
		if id, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil && !slices.Contains(ids, id) && len(named(s.dirOf(id), recordName)) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// Roles returns those that have prepared a whole workspace of a repository.
func (s Store) Roles(repositoryID int64) []string {
	var roles []string
	for _, path := range named(s.dirOf(repositoryID), recordName) {
		if w, _ := s.read(path); w != nil && w.CacheOnly == "" && !slices.Contains(roles, w.Role) {
			roles = append(roles, w.Role)
		}
	}
	return roles
}

// Remove deletes a repository's records, and their directory unless it holds something else.
func (s Store) Remove(repositoryID int64) error {
	var errs []error
	for _, path := range named(s.dirOf(repositoryID), recordName) {
		errs = append(errs, os.RemoveAll(path))
	}
	_ = syscall.Rmdir(s.dirOf(repositoryID))
	return errors.Join(errs...)
}

// Prune removes the records that are too old, the oldest until the rest fit, and then the trees that
// nothing leads to. It also sees to it that the others would survive a loss of power.
func (s Store) Prune() error {
	if len(s.Repositories()) == 0 && len(named(s.Trees, treeName)) == 0 {
		return nil
	}
	kept, unused, err := s.sortOut()
	errs := []error{err}
	for _, tree := range unused {
		errs = append(errs, purge.Tree(tree))
	}
	if unsynced := slices.DeleteFunc(kept, func(r stored) bool { return r.Unsynced == "" }); len(unsynced) > 0 {
		errs = append(errs, s.sync(unsynced))
	}
	return errors.Join(errs...)
}

type stored struct {
	*Workspace
	path string
}

// sortOut removes the records that are due, and returns the others and the paths of the unused trees.
func (s Store) sortOut() (kept []stored, unused []string, err error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, nil, err
	}
	defer unlock()
	var all []stored
	var errs []error
	for _, id := range s.Repositories() {
		for _, path := range named(s.dirOf(id), recordName) {
			if w, _ := s.read(path); w != nil && filepath.Ext(path) == ".json" {
				all = append(all, stored{w, path})
			} else {
				errs = append(errs, os.RemoveAll(path))
			}
		}
	}
	used, err := s.linked()
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(all, func(a, b stored) int { return b.Saved.Compare(a.Saved) })
	var total int64
	for _, r := range all {
		if total += r.Size.Bytes; total > s.Limits.TotalBytes {
			errs = append(errs, os.RemoveAll(r.path))
		} else {
			kept, used[r.Tree] = append(kept, r), true
		}
	}
	return kept, slices.DeleteFunc(named(s.Trees, treeName), func(tree string) bool { return used[filepath.Base(tree)] }), errors.Join(errs...)
}

// linked returns the names of the trees that sessions have. It fails unless it has seen every link.
func (s Store) linked() (map[string]bool, error) {
	links, err := s.Links()
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, link := range links {
		target, err := os.Readlink(link)
		if err != nil && !os.IsNotExist(err) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.EINVAL) {
			return nil, err
		}
		names[filepath.Base(target)] = true
	}
	return names, nil
}

// sync takes too long to come before an agent's start.
func (s Store) sync(records []stored) error {
	if err := syncVolume(s.Trees); err != nil {
		return err
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	var errs []error
	for _, r := range records {
		if now, _ := s.read(r.path); now != nil && now.Tree == r.Tree {
			now.Unsynced = ""
			errs = append(errs, write(r.path, now))
		}
	}
	return errors.Join(errs...)
}
