package disk

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

const (
	// pollEvery is how often a watch asks how much space its volumes have lost.
	pollEvery = 250 * time.Millisecond
	// walkEvery is the least time between two walks while the volumes' losses give no reason for one.
	walkEvery = 5 * time.Second
	// restFactor keeps those walks to this part of a processor, however large the tree.
	restFactor = 100
	// keptSamples is how many walks a watch remembers.
	keptSamples = 16
)

// Quota bounds what some directories hold together.
type Quota struct {
	// Dirs must not overlap. Quotas that have the same first one belong to one session.
	Dirs  []string
	Limit Amount
	// AddedOnly leaves out what the directories held at the start.
	AddedOnly bool
	// MayUseReserve lets the writers take most of a [Reserve], since they are saving a session's work.
	MayUseReserve bool
	// Writers may be nil.
	Writers Writers
}

// DefaultBytes is the size of a quota that nobody chose.
const DefaultBytes = 32 << 30

// Limit returns the limit of a quota of that size, which may be zero for the default.
func Limit(bytes int64) Amount { return Amount{cmp.Or(bytes, DefaultBytes), 2_000_000} }

// Writers are the processes that write under a [Quota].
type Writers interface {
	// DeletedFiles returns a path that leads to each file that they have open and that has lost its name.
	DeletedFiles() []string
	// Elsewhere returns what they store in filesystems of their own that count towards the quota.
	Elsewhere() Amount
	// Pause keeps them from running until resume is called.
	Pause() (resume func())
}

// Excess says why a [Watch] stopped its writers.
type Excess struct {
	// Reserve says that they were taking the volume's reserve. Otherwise they passed their quota.
	Reserve bool
	// Limit is the quota or the reserve. Only the unit that was passed is set.
	Limit Amount
	// Largest, if it is known, is the file or directory that holds most of what they wrote.
	Largest string
}

// String is the amount in words, such as "2GiB" or "10 files".
func (a Amount) String() string {
	if a.Bytes == 0 && a.Files > 0 {
		return fmt.Sprintf("%d files", a.Files)
	}
	return units.BytesSize(float64(a.Bytes))
}

// Watch enforces a [Quota] by measuring, so writers can pass it for a moment.
type Watch struct {
	quota   Quota
	reserve *Reserve
	started time.Time
	// devices has one of the directories for each volume that they are on.
	devices  map[uint64]string
	stop     func(Excess)
	stopped  atomic.Bool
	inMemory atomic.Int64
	samples  samples
	// closed ends every walk.
	closed context.Context
	close  func()

	mu sync.Mutex
	// free is what each volume had at the last poll, and lost is what they have lost since the last walk.
	free map[uint64]Amount
	lost Amount
	// elsewhere is what the writers had there at the last poll.
	elsewhere Amount
	// used is what counted at the last walk, and exempt is what never counts.
	used, exempt Amount
	walked       time.Time
	walkTime     time.Duration
}

// Watch starts to watch, and calls stop, once, if the writers must end. They are also subject to the
// [Reserve] that ctx carries, if any; nothing else of ctx is used. The caller must call Close.
func (q Quota) Watch(ctx context.Context, stop func(Excess)) *Watch {
	w := &Watch{quota: q, reserve: reserveOf(ctx), started: time.Now(), stop: stop, devices: map[uint64]string{}, free: map[uint64]Amount{}}
	w.quota.Dirs = slices.Clone(q.Dirs)
	for i, dir := range q.Dirs {
		var stat unix.Stat_t
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && unix.Stat(resolved, &stat) == nil {
			w.quota.Dirs[i], w.devices[idOf(&stat).device] = resolved, resolved
		}
	}
	w.poll()
	closed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	w.closed = closed
	leave := w.reserve.join(w)
	var loop sync.WaitGroup
	loop.Go(w.run)
	w.close = sync.OnceFunc(func() {
		cancel()
		leave()
		loop.Wait()
	})
	return w
}

// Close ends the watch and waits for that.
func (w *Watch) Close() { w.close() }

// Check looks at once, for writers that have just ended. It walks the directories if thorough is set,
// or if their volumes have lost enough to make that worthwhile.
func (w *Watch) Check(thorough bool) {
	w.reserve.check()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.poll()
	if thorough || w.used.plus(w.lost).plus(w.lost).exceeds(w.quota.Limit) {
		w.enforce()
	}
}

// InMemory returns how much of what was written lay in a tmpfs at the last walk.
func (w *Watch) InMemory() int64 { return w.inMemory.Load() }

// MaxFileBytes returns the size past which one file would take the reserve faster than watching could
// prevent. It is zero if the volume has room enough.
func (w *Watch) MaxFileBytes() int64 {
	if w.quota.MayUseReserve {
		return 0
	}
	return w.reserve.maxFileBytes()
}

// FileTooLarge stops writers that have met [Watch.MaxFileBytes].
func (w *Watch) FileTooLarge() {
	if now, err := spaceAt(w.reserve.dir); err == nil {
		w.end(Excess{Reserve: true, Limit: Amount{Bytes: reserveFor(now.size).Bytes}})
	}
}

func (w *Watch) run() {
	for ticks := time.Tick(pollEvery); !w.stopped.Load(); {
		select {
		case <-w.closed.Done():
			return
		case <-ticks:
		}
		w.mu.Lock()
		w.poll()
		if w.walkIsDue() {
			w.enforce()
		}
		w.mu.Unlock()
	}
}

// poll adds up what the volumes lose. Others may have written it, or may hide a loss by deleting.
func (w *Watch) poll() {
	for device, dir := range w.devices {
		if now, err := spaceAt(dir); err == nil {
			w.lost, w.free[device] = w.lost.plus(w.free[device].minus(now.free)), now.free
		}
	}
	if w.quota.Writers != nil {
		now := w.quota.Writers.Elsewhere()
		w.lost, w.elsewhere = w.lost.plus(now.minus(w.elsewhere)), now
	}
}

func (w *Watch) walkIsDue() bool {
	if w.walked.IsZero() {
		return w.lost.exceeds(w.quota.Limit) || time.Since(w.started) >= walkEvery
	}
	if w.used.plus(w.lost).exceeds(w.quota.Limit) {
		return time.Since(w.walked) >= w.walkTime
	}
	return time.Since(w.walked) >= max(walkEvery, restFactor*w.walkTime)
}

// enforce walks the directories, and stops the writers if they are past the quota.
func (w *Watch) enforce() {
	if w.stopped.Load() {
		return
	}
	began := time.Now()
	u, inMemory := w.measure(w.started)
	if w.closed.Err() != nil {
		return
	}
	// To walk before the writers start would delay them. What they have added by the first walk is no
	// more than what has changed, and no more than the volumes have lost.
	if w.walked.IsZero() && w.quota.AddedOnly {
		w.exempt = u.total.minus(u.changed.atMost(w.lost))
	}
	w.used, w.lost = u.total.minus(w.exempt), Amount{}
	w.walked, w.walkTime = time.Now(), time.Since(began)
	w.samples.add(w.walked, u.total)
	w.inMemory.Store(min(inMemory, w.used.Bytes))
	w.used = w.used.plus(w.elsewhere)
	switch limit := w.quota.Limit; {
	case w.used.Bytes > limit.Bytes:
		w.end(Excess{Limit: Amount{Bytes: limit.Bytes}, Largest: u.byBytes.ifMuchOf(w.used.Bytes)})
	case w.used.Files > limit.Files:
		w.end(Excess{Limit: Amount{Files: limit.Files}, Largest: u.byFiles.ifMuchOf(w.used.Files)})
	}
}

// ifMuchOf returns the path, unless it explains too little of whole to be worth naming.
func (e entry) ifMuchOf(whole int64) string {
	if e.weight < whole/4 {
		return ""
	}
	return e.path
}

func (w *Watch) end(excess Excess) {
	if w.stopped.CompareAndSwap(false, true) {
		w.stop(excess)
	}
}

// measure returns what the directories and the deleted files hold, and how much of the directories'
// changed bytes is in a tmpfs.
func (w *Watch) measure(since time.Time) (u usage, inMemory int64) {
	walker := newWalker(w.started, since)
	for _, dir := range w.quota.Dirs {
		tree := walker.tree(w.closed, dir)
		u.add(dir, tree)
		if isInMemory(dir) {
			inMemory += tree.changed.Bytes
		}
	}
	if w.quota.Writers == nil {
		return u, inMemory
	}
	for _, path := range w.quota.Writers.DeletedFiles() {
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || stat.Nlink != 0 {
			continue
		}
		// On Btrfs and overlays a file's device need not be its directory's.
		if _, ours := w.devices[idOf(&stat).device]; ours || !isInMemory(path) {
			u.add("", walker.count(&stat))
		}
	}
	return u, inMemory
}

// growth returns what the writers have added since a time, as changed. A large file that they have
// only touched counts whole, unless an earlier walk shows that it was there.
func (w *Watch) growth(since time.Time) usage {
	if since.Before(w.started) {
		since = w.started
	}
	u, _ := w.measure(since)
	u.changed = u.changed.atMost(u.total.minus(w.samples.before(since)))
	return u
}

// samples are the totals of the latest walks.
type samples struct {
	mu   sync.Mutex
	list []sample
}

type sample struct {
	at     time.Time
	amount Amount
}

func (s *samples) add(at time.Time, total Amount) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list = append(s.list[max(0, len(s.list)-keptSamples):], sample{at, total})
}

// before returns the last total before a time, or zero.
func (s *samples) before(at time.Time) Amount {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sample := range slices.Backward(s.list) {
		if sample.at.Before(at) {
			return sample.amount
		}
	}
	return Amount{}
}
