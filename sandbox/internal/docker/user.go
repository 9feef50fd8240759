package docker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

// spareID is a user and group that belong to nobody, for containers that root starts.
const spareID = 65532

// User is who a container runs as. Only a build has root's ids.
type User struct{ UID, GID int }

func (u User) String() string { return fmt.Sprintf("%d:%d", u.UID, u.GID) }

// UserFor returns Paddock's own user. For root it returns the workspace's owner or, if that is root
// too, a spare user, to whom the workspace must be given with [User.Acquire].
func UserFor(workspace string) (User, error) {
	if uid := os.Geteuid(); uid != 0 {
		return User{uid, cmp.Or(os.Getegid(), spareID)}, nil
	}
	info, err := os.Stat(workspace)
	if err != nil {
		return User{}, err
	}
	owner := ownerOf(info)
	return User{cmp.Or(owner.UID, spareID), cmp.Or(owner.GID, spareID)}, nil
}

func ownerOf(info fs.FileInfo) User {
	stat := info.Sys().(*syscall.Stat_t)
	return User{int(stat.Uid), int(stat.Gid)}
}

func (u User) isSpare() bool { return u.UID == spareID && os.Geteuid() == 0 }

// Own gives u a file of Paddock's. An empty path is no file.
func (u User) Own(path string) error {
	if path == "" || u.UID == os.Geteuid() || u.UID == 0 {
		return nil
	}
	return os.Lchown(path, u.UID, u.GID)
}

// Acquire gives the spare user root's files in dirs, except those at or below a withheld path. The
// function that it returns gives root all that the spare user then owns there, unless another
// container is still using it or it is to be thrown away. For any other user both do nothing.
func (u User) Acquire(dirs, withheld []string, throwaway bool) (release func() error, err error) {
	if !u.isSpare() {
		return func() error { return nil }, nil
	}
	var locks []*os.File
	release = func() error {
		var errs []error
		for _, lock := range locks {
			if !throwaway && syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				errs = append(errs, transfer{from: spareID}.apply(lock.Name()))
			}
			errs = append(errs, unlock(lock))
		}
		return errors.Join(errs...)
	}
	for _, dir := range dirs {
		lock, err := lockShared(dir)
		if err == nil {
			locks = append(locks, lock)
			err = transfer{to: spareID, skipped: withheld}.apply(dir)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("lend %s to the container's user: %w", dir, err), release())
		}
	}
	return release, nil
}

// Reclaim makes dir Paddock's own again, after [User.Acquire] has left it with the spare user. It fails
// if a container is using dir, or if that belongs to somebody else.
func Reclaim(dir string) error {
	user, err := UserFor(dir)
	switch {
	case err != nil:
		return err
	case user.UID == os.Geteuid():
		return nil
	case !user.isSpare():
		return fmt.Errorf("%s belongs to user %d", dir, user.UID)
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	lock, err := tryLock(dir, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer lock.Close()
	return transfer{from: spareID}.apply(dir)
}

// lockShared takes a shared lock on dir, so that the last container to use it can tell that it is the last.
func lockShared(dir string) (*os.File, error) {
	if isSystemDir(dir) {
		return nil, errors.New("it is a home or system directory: use a directory of the project's own, or do not run Paddock as root")
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// isSystemDir reports whether changing the owner of dir's files could break the host.
func isSystemDir(dir string) bool {
	for _, pattern := range []string{
		"/bin", "/boot", "/etc", "/etc/*", "/home", "/lib*", "/opt", "/root", "/run", "/sbin", "/srv", "/sys",
		"/usr", "/usr/*", "/usr/local/*bin", "/usr/local/lib", "/var", "/var/*",
	} {
		if matched, _ := filepath.Match(pattern, dir); matched {
			return true
		}
	}
	return dir == filepath.Clean(os.Getenv("HOME"))
}

// transfer changes the owner of the files that belong to one user.
type transfer struct {
	from, to int
	skipped  []string
}

// apply follows no link, and cannot be led out of dir by a process that is changing it.
func (t transfer) apply(dir string) error {
	var skipped []*unix.Stat_t
	for _, path := range t.skipped {
		if stat := new(unix.Stat_t); unix.Lstat(path, stat) == nil {
			skipped = append(skipped, stat)
		}
	}
	return purge.Walk(dir, func(entry purge.Entry) error {
		if slices.ContainsFunc(skipped, entry.Is) {
			return fs.SkipDir
		}
		if int(entry.Stat.Uid) != t.from || t.from == 0 && isSpecial(entry) {
			return nil
		}
		group := -1 // unchanged, unless the container made the file
		if entry.Stat.Gid == spareID {
			group = t.to
		}
		return unix.Fchownat(entry.Parent, entry.Name, t.to, group, unix.AT_SYMLINK_NOFOLLOW)
	}, nil)
}

// isSpecial reports whether a change of owner would strip a set-id bit, or hand over a device or a socket.
func isSpecial(entry purge.Entry) bool {
	switch entry.Stat.Mode & unix.S_IFMT {
	case unix.S_IFCHR, unix.S_IFBLK, unix.S_IFSOCK:
		return true
	default:
		return !entry.IsDir() && entry.Stat.Mode&(unix.S_ISUID|unix.S_ISGID) != 0
	}
}
