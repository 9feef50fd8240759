package store

import (
	"slices"
	"sync"
	"time"
)

// writeLimits hold the most writes for each length of time.
type writeLimits map[time.Duration]int

// untilRoom returns how long it is until some writes in a row may follow the earlier ones, which are in order.
func (l writeLimits) untilRoom(earlier []time.Time, writes int, now time.Time) (wait time.Duration) {
	for period, most := range l {
		if blocker := len(earlier) - 1 - max(0, most-writes); blocker >= 0 {
			wait = max(wait, earlier[blocker].Add(withSlack(period)).Sub(now))
		}
	}
	return wait
}

// longest is how long a write counts.
func (l writeLimits) longest() (longest time.Duration) {
	for period := range l {
		longest = max(longest, withSlack(period))
	}
	return longest
}

// withSlack allows for a write's reaching GitHub some time after it was counted.
func withSlack(period time.Duration) time.Duration { return period + min(period/2, 2*time.Second) }

// usage is what this process knows of each installation's use of GitHub's limits, for a [RateLimits] whose
// database is away.
type usage struct {
	mu   sync.Mutex
	away bool
	// stored are each installation's writes as last read, oldest first.
	stored map[int64][]time.Time
	quiet  map[int64]time.Time
	// pending is what the database has not been told, oldest first.
	pending []usageEvent
}

// usageEvent is a write or, if quiet is set, the end of a time in which GitHub wants no request.
type usageEvent struct {
	installation int64
	at           time.Time
	quiet        bool
}

func (u *usage) offline() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.away
}

// goOffline reports whether the database was in use until now.
func (u *usage) goOffline() (changed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	changed, u.away = !u.away, true
	return changed
}

// sawWrites takes what the database holds, unless a later reading has overtaken it.
func (u *usage) sawWrites(installation int64, writes []time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	known := u.stored[installation]
	if len(writes) == 0 || len(known) > 0 && writes[len(writes)-1].UnixMilli() < known[len(known)-1].UnixMilli() {
		return
	}
	u.setStored(installation, writes)
}

func (u *usage) setStored(installation int64, writes []time.Time) {
	if u.stored == nil {
		u.stored = map[int64][]time.Time{}
	}
	u.stored[installation] = writes
}

// sawQuiet takes an end of the installation's quiet, and returns the latest that it knows.
func (u *usage) sawQuiet(installation int64, until time.Time) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	if until.After(u.quiet[installation]) {
		if u.quiet == nil {
			u.quiet = map[int64]time.Time{}
		}
		u.quiet[installation] = until
	}
	return u.quiet[installation]
}

func (u *usage) saveQuietLater(installation int64, until time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = append(u.pending, usageEvent{installation: installation, at: until, quiet: true})
}

// writes returns all that are known, oldest first.
func (u *usage) writes(installation int64) []time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.writesLocked(installation)
}

func (u *usage) writesLocked(installation int64) []time.Time {
	writes := slices.Clone(u.stored[installation])
	for _, event := range u.pending {
		if event.installation == installation && !event.quiet {
			writes = append(writes, event.at)
		}
	}
	slices.SortFunc(writes, time.Time.Compare)
	return writes
}

// spend is [RateLimits.Spend] without the database.
func (u *usage) spend(installation int64, limits writeLimits, now time.Time) time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	wait := limits.untilRoom(u.writesLocked(installation), 1, now)
	if wait == 0 {
		u.pending = append(u.pending, usageEvent{installation: installation, at: now})
	}
	return wait
}

func (u *usage) unsaved() []usageEvent {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.pending)
}

// saved notes that the database has what unsaved returned. If no more has come since, the database is in
// use again, which it reports.
func (u *usage) saved(events []usageEvent) (online bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, event := range events {
		if !event.quiet {
			u.setStored(event.installation, append(slices.Clip(u.stored[event.installation]), event.at))
		}
	}
	u.pending = u.pending[len(events):]
	u.away = len(u.pending) > 0
	return !u.away
}
