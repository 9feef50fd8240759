package disk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// What the fastest writer takes in a millisecond decides how soon free space must be looked at again.
	fastestBytes, fastestFiles = 8 << 20, 1000
	// The bounds on that time while a session runs, and the time while none does.
	leastWait, mostWait, idleWait = 5 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond
	// pauseAfter is how long writers may go on while the one that is filling the volume is looked for.
	pauseAfter = 20 * time.Millisecond
	// settleTime is how long a full volume must have lost nothing before it is given the ballast.
	settleTime = 250 * time.Millisecond
	// tightBytes is the room above the reserve under which one file could fill the volume unnoticed.
	tightBytes = 2 << 30
)

// Reserve keeps part of a volume free. When sessions begin to take that part, it stops the one that is
// growing the most. It also keeps some ballast, whose space it gives to the service when that is needed.
// A nil Reserve keeps nothing.
type Reserve struct {
	dir     string
	ballast ballast
	// joined wakes Keep when a watch is added.
	joined chan struct{}

	// mu is held for the whole of a check.
	mu sync.Mutex
	// watches maps each watch to whether it has been stopped for taking the reserve.
	watches map[*Watch]bool
	trend   trend
	// judged is what was free when the watches were last judged, if the reserve has been short ever since.
	judged *Amount
	// hasBallast says that the ballast is whole, and isReleased that it is as small as Keep makes it.
	hasBallast, isReleased bool
}

// reserveFor returns how much of a volume of that size is kept free.
func reserveFor(size Amount) Amount { return size.dividedBy(8).atMost(Amount{2 << 30, 20_000}) }

// Open returns the reserve of the volume that dir is on, or will be on. If that is full, the ballast of
// an earlier process is deleted, so call Open before anything that must write there.
func Open(dir string) *Reserve {
	r := &Reserve{dir: dir, ballast: ballast(filepath.Join(dir, ballastName)), joined: make(chan struct{}, 1), watches: map[*Watch]bool{}}
	if now, err := spaceAt(dir); err == nil && reserveFor(now.size).dividedBy(2).exceeds(now.free) {
		r.ballast.release(0)
	}
	return r
}

type reserveKey struct{}

// WithContext returns a context under which every [Watch], and so every sandbox, is subject to r.
func (r *Reserve) WithContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, r)
}

func reserveOf(ctx context.Context) *Reserve {
	r, _ := ctx.Value(reserveKey{}).(*Reserve)
	return r
}

// Ready says why no session should start: the directory cannot be written, or has only its reserve left.
// It makes two system calls, and writes nothing.
func (r *Reserve) Ready() error {
	if err := unix.Access(r.dir, unix.W_OK); errors.Is(err, unix.EROFS) {
		return fmt.Errorf("the data directory %s is read-only: mount its volume for writing", r.dir)
	} else if err != nil {
		return fmt.Errorf("the data directory %s cannot be written (%w): give it to Paddock's user", r.dir, err)
	}
	now, err := spaceAt(r.dir)
	if err != nil {
		return err
	}
	const full = "the data directory %s is full: its volume has %s, and Paddock keeps %s in reserve; free some space or enlarge the volume"
	switch reserve := reserveFor(now.size); {
	case now.free.Bytes < reserve.Bytes:
		return fmt.Errorf(full, r.dir, Amount{Bytes: now.free.Bytes}.String()+" free", Amount{Bytes: reserve.Bytes})
	case now.free.Files < reserve.Files:
		return fmt.Errorf(full, r.dir, fmt.Sprintf("room for %d more files", now.free.Files), Amount{Files: reserve.Files})
	}
	return nil
}

// Keep guards the reserve until ctx ends.
func (r *Reserve) Keep(ctx context.Context) {
	for {
		select {
		case <-time.After(r.check()):
		case <-r.joined:
		case <-ctx.Done():
			return
		}
	}
}

func (r *Reserve) join(w *Watch) (leave func()) {
	if r == nil {
		return func() {}
	}
	r.check() // so that what was lost before is not put down to the newcomer
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watches[w] = false
	select {
	case r.joined <- struct{}{}:
	default:
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		// Only now is it certain that the writers who were stopped cannot take the ballast's space too.
		if wasStopped := r.watches[w]; wasStopped {
			r.releaseBallast()
		}
		delete(r.watches, w)
	}
}

func (r *Reserve) maxFileBytes() int64 {
	if r == nil {
		return 0
	}
	now, err := spaceAt(r.dir)
	reserve := reserveFor(now.size)
	if room := now.free.minus(reserve).Bytes; err == nil && reserve.Bytes > 0 && room < tightBytes {
		return room + reserve.Bytes/2
	}
	return 0
}

// check looks at the volume, acts on what it finds, and returns how soon to look again.
func (r *Reserve) check() time.Duration {
	if r == nil {
		return idleWait
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now, err := spaceAt(r.dir)
	if err != nil {
		return idleWait // Ready reports it
	}
	reserve, ballast := reserveFor(now.size), ballastFor(now.size)
	r.trend.note(time.Now(), now.free, reserve.dividedBy(2))
	if reserve.exceeds(now.free) {
		r.defend(now.free, reserve)
	} else {
		r.judged = nil
		if !r.hasBallast && !reserve.plus(ballast).plus(ballast).exceeds(now.free) {
			r.hasBallast, r.isReleased = r.ballast.fill(ballast.Bytes) == nil, false
			r.trend.restart(time.Now(), now.free.minus(ballast)) // the ballast is nobody's growth
		}
	}
	if len(r.watches) == 0 {
		return idleWait
	}
	room := now.free.minus(reserve)
	milliseconds := room.Bytes / fastestBytes
	if now.size.Files > 0 {
		milliseconds = min(milliseconds, room.Files/fastestFiles)
	}
	return min(max(time.Duration(milliseconds)*time.Millisecond, leastWait), mostWait)
}

// defend acts while less than the reserve is free. The watches are judged at first, and again whenever
// another quarter of it has gone.
func (r *Reserve) defend(free, reserve Amount) {
	if r.judged == nil || r.judged.minus(free).exceeds(reserve.dividedBy(4)) {
		began := time.Now()
		r.stopGrowers(free, reserve)
		r.trend.restart(began, free)
		r.judged = &free
	} else {
		*r.judged = r.judged.plus(free.minus(*r.judged))
	}
	if !r.isReleased && time.Since(r.trend.fell) > settleTime && reserve.dividedBy(2).exceeds(free) {
		r.releaseBallast()
	}
}

func (r *Reserve) releaseBallast() {
	r.ballast.release(lastFiles)
	r.hasBallast, r.isReleased = false, true
}

// stopGrowers stops the sessions to which the volume's latest loss is due.
func (r *Reserve) stopGrowers(free, reserve Amount) {
	unit, limit := func(a Amount) int64 { return a.Bytes }, Amount{Bytes: reserve.Bytes}
	largest := func(u usage) entry { return u.byBytes }
	if free.Bytes >= reserve.Bytes {
		unit, limit = func(a Amount) int64 { return a.Files }, Amount{Files: reserve.Files}
		largest = func(u usage) entry { return u.byFiles }
	}
	watches := slices.DeleteFunc(slices.Collect(maps.Keys(r.watches)), func(w *Watch) bool { return w.closed.Err() != nil })
	growths, resume := measureGrowth(watches, r.trend.from.at)
	defer resume()
	bySession := map[string]int64{}
	for i, w := range watches {
		session := w.quota.Dirs[0]
		bySession[session] = max(bySession[session], unit(growths[i].changed))
	}
	culprits := blame(bySession, unit(r.trend.from.amount.minus(free)))
	for i, w := range watches {
		session := w.quota.Dirs[0]
		if !slices.Contains(culprits, session) || w.quota.MayUseReserve && unit(free) > unit(reserve)/4 {
			continue
		}
		w.end(Excess{Reserve: true, Limit: limit, Largest: largest(growths[i]).ifMuchOf(bySession[session])})
		r.watches[w] = true
	}
}

// blame returns the session that grew the most, and any that came close to it. It returns none if the
// sessions together explain too little of what the volume lost.
func blame(growth map[string]int64, lost int64) (culprits []string) {
	var sum, most int64
	for _, amount := range growth {
		sum, most = sum+amount, max(most, amount)
	}
	if lost == 0 || 3*sum < lost {
		return nil
	}
	for session, amount := range growth {
		if amount >= most-most/4 {
			culprits = append(culprits, session)
		}
	}
	slices.Sort(culprits)
	return culprits
}

// measureGrowth pauses all writers if measuring takes long enough for one of them to fill the volume.
func measureGrowth(watches []*Watch, since time.Time) (growths []usage, resume func()) {
	growths = make([]usage, len(watches))
	measured := make(chan struct{})
	go func() {
		defer close(measured)
		var walks sync.WaitGroup
		for i, w := range watches {
			walks.Go(func() { growths[i] = w.growth(since) })
		}
		walks.Wait()
	}()
	var resumes []func()
	select {
	case <-measured:
	case <-time.After(pauseAfter):
		for _, w := range watches {
			if w.quota.Writers != nil {
				resumes = append(resumes, w.quota.Writers.Pause())
			}
		}
		<-measured
	}
	return growths, func() {
		for _, resume := range resumes {
			resume()
		}
	}
}

// trend remembers since when a volume has been losing space, going back no further than two steps of loss.
type trend struct {
	// from is where the loss is counted from, and next takes its place after another step.
	from, next sample
	// fell is when the volume last lost anything, and last is what it had then.
	fell time.Time
	last Amount
}

// restart forgets the losses so far, which have been accounted for.
func (t *trend) restart(at time.Time, free Amount) {
	*t = trend{from: sample{at, free}, next: sample{at, free}, fell: time.Now(), last: free}
}

func (t *trend) note(now time.Time, free, step Amount) {
	if t.last.exceeds(free) {
		t.fell = now
	}
	t.last = free
	switch current := (sample{now, free}); {
	case !t.from.amount.exceeds(free) || free.minus(t.next.amount).exceeds(step):
		t.from, t.next = current, current
	case t.next.amount.minus(free).exceeds(step):
		t.from, t.next = t.next, current
	case !t.next.amount.exceeds(free):
		t.next.at = now
	}
}
