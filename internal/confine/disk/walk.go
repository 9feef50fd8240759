package disk

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

const (
	openDir = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	// openDepth is how many levels keep their descriptors. A walk returns to deeper ones through "..".
	openDepth = 32
	// namedDepth is how many levels of a path are worth naming.
	namedDepth = 12
	// ownerAccess is what the owner of a directory needs in order to measure it.
	ownerAccess = 0o500
	// clockTick is more than a file's time can lag behind the clock.
	clockTick = 20 * time.Millisecond
)

// usage is what a tree holds.
type usage struct {
	total Amount
	// changed is the part of total whose inodes have changed since a given time.
	changed Amount
	// byBytes and byFiles are the entries that hold the most of changed.
	byBytes, byFiles entry
}

// entry is a path in a tree, and the weight of the tree's child that leads to it.
type entry struct {
	path   string
	weight int64
}

// add counts a child of the tree.
func (u *usage) add(name string, child usage) {
	u.total, u.changed = u.total.plus(child.total), u.changed.plus(child.changed)
	u.byBytes.consider(name, child.changed.Bytes, child.byBytes)
	u.byFiles.consider(name, child.changed.Files, child.byFiles)
}

// consider makes e the named child if that is heavier, or the child's own entry if that holds most of it.
func (e *entry) consider(name string, weight int64, inner entry) {
	if weight <= e.weight {
		return
	}
	if inner.weight > weight/2 {
		name = filepath.Join(name, inner.path)
	}
	*e = entry{name, weight}
}

type fileID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) fileID { return fileID{uint64(stat.Dev), stat.Ino} } //nolint:unconvert // macOS has another type

// walker measures trees that a sandbox is changing. It follows no link, skips what vanishes, and
// needs only a few descriptors however deep a tree is.
type walker struct {
	// started is when the sandbox did. A directory that has been locked for longer is not its own.
	started time.Time
	// since is the time from which a change counts.
	since time.Time
	// seen holds the files that could be met again: those with several names, or with none.
	seen  map[fileID]struct{}
	stack []level
}

// level is a directory on the way from the top to where the walk is.
type level struct {
	name string
	id   fileID
	// dir is nil while the walk is below a level that is deeper than openDepth.
	dir     *os.File
	subdirs []string
	usage   usage
	// mode is put back afterwards if the directory had to be unlocked.
	mode     uint32
	unlocked bool
}

func newWalker(started, since time.Time) *walker {
	return &walker{started: started.Add(-clockTick), since: since.Add(-clockTick), seen: map[fileID]struct{}{}}
}

// count returns the blocks that a file has been given, which for a sparse or preallocated one is not its length.
func (w *walker) count(stat *unix.Stat_t) usage {
	if stat.Nlink != 1 && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		if _, seen := w.seen[idOf(stat)]; seen {
			return usage{}
		}
		w.seen[idOf(stat)] = struct{}{}
	}
	const statBlockBytes = 512
	u := usage{total: Amount{stat.Blocks * statBlockBytes, 1}}
	if changedSince(stat, w.since) {
		u.changed = u.total
	}
	return u
}

func changedSince(stat *unix.Stat_t, t time.Time) bool { return !time.Unix(stat.Ctim.Unix()).Before(t) }

// tree measures a directory. The result is partial if ctx ends.
func (w *walker) tree(ctx context.Context, path string) (u usage) {
	w.enter(ctx, unix.AT_FDCWD, path)
	for len(w.stack) > 0 {
		here := &w.stack[len(w.stack)-1]
		if last := len(here.subdirs) - 1; last >= 0 && here.dir != nil && ctx.Err() == nil {
			name := here.subdirs[last]
			here.subdirs = here.subdirs[:last]
			w.enter(ctx, int(here.dir.Fd()), name)
		} else {
			u = w.leave()
		}
	}
	return u
}

// enter makes a directory the current level, and counts all that is directly in it but directories.
func (w *walker) enter(ctx context.Context, parent int, name string) {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	next := level{name: name, id: idOf(&stat), usage: w.count(&stat), mode: permissions(&stat)}
	if next.mode&ownerAccess != ownerAccess && os.Geteuid() != 0 && changedSince(&stat, w.started) {
		next.unlocked = purge.ChmodDir(parent, name, next.mode|ownerAccess) == nil
	}
	if next.dir = openChecked(parent, name, next.id); next.dir == nil {
		return
	}
	w.list(ctx, &next)
	if depth := len(w.stack); depth > openDepth {
		above := &w.stack[depth-1]
		_ = above.dir.Close()
		above.dir = nil
	}
	w.stack = append(w.stack, next)
}

func (w *walker) list(ctx context.Context, l *level) {
	const batch = 1024
	var stat unix.Stat_t
	for fd := int(l.dir.Fd()); ctx.Err() == nil; {
		names, err := l.dir.Readdirnames(batch)
		for _, name := range names {
			switch {
			case unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil:
			case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
				l.subdirs = append(l.subdirs, name)
			default:
				l.usage.add(name, w.count(&stat))
			}
		}
		if err != nil {
			return
		}
	}
}

// leave returns to the level above, and reports what the one that it left holds. If a deep directory
// has been moved meanwhile, the levels that cannot be reopened are left for the next walk.
func (w *walker) leave() usage {
	depth := len(w.stack) - 1
	left := w.stack[depth]
	w.stack = w.stack[:depth]
	if depth >= namedDepth {
		left.usage.byBytes, left.usage.byFiles = entry{}, entry{}
	}
	if depth > 0 {
		above := &w.stack[depth-1]
		above.usage.add(left.name, left.usage)
		if above.dir == nil && left.dir != nil {
			above.dir = openChecked(int(left.dir.Fd()), "..", above.id)
		}
	}
	if left.dir != nil {
		left.close()
	}
	return left.usage
}

// close locks the directory again, unless the sandbox has given it another mode meanwhile.
func (l level) close() {
	var stat unix.Stat_t
	if fd := int(l.dir.Fd()); l.unlocked && unix.Fstat(fd, &stat) == nil && permissions(&stat) == l.mode|ownerAccess {
		_ = unix.Fchmod(fd, l.mode)
	}
	_ = l.dir.Close()
}

func permissions(stat *unix.Stat_t) uint32 { return uint32(stat.Mode &^ unix.S_IFMT) } //nolint:unconvert // macOS has another type

// openChecked returns nil unless name is still the expected directory.
func openChecked(parent int, name string, expected fileID) *os.File {
	fd, err := unix.Openat(parent, name, openDir, 0)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || idOf(&stat) != expected {
		_ = unix.Close(fd)
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}
