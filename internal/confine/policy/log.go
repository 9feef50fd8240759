package policy

import (
	"cmp"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	// maxTallies is the room for each action and verdict, so that no kind of decision can crowd
	// out another.
	maxTallies   = 200
	maxGrantable = 50
	// maxCounted is how many more such hosts are told apart, to be counted.
	maxCounted = 10_000
	// maxTargetBytes fits the longest endpoint after a method.
	maxTargetBytes = 300
)

// Log counts a session's decisions in bounded memory. It is safe for concurrent use.
type Log struct {
	mu        sync.Mutex
	stream    *stream
	mask      func(string) string
	probing   bool
	agent     counts
	probes    counts
	watching  bool
	unused    []string
	grantable []string
	// moreGrantable has a hash of each host for which grantable had no room.
	moreGrantable map[uint64]struct{}
	seed          maphash.Seed
}

// NewLog returns an empty log. If out is not nil it gets each decision as one line of JSON, but for those
// that are only counted until [Log.Flush]. A failure to write there changes no decision and no count.
func NewLog(out io.Writer) *Log {
	l := &Log{mask: func(text string) string { return text }, moreGrantable: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
	if out != nil {
		l.stream = newStream(out)
	}
	return l
}

// Masking has mask take the secrets out of what is recorded. Call it before the log is used.
func (l *Log) Masking(mask func(string) string) *Log {
	l.mask = mask
	return l
}

// Flush writes a line with a count for the decisions that have had no line of their own.
func (l *Log) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stream != nil {
		l.stream.flush()
	}
}

// BeginProbes files decisions under [Summary.Probes] until end is called. Nothing that a sandbox
// sends can claim to be a probe, so call it only while the probes are all that runs there.
func (l *Log) BeginProbes() (end func()) {
	l.setProbing(true)
	return func() { l.setProbing(false) }
}

// Summary returns the counts so far: refusals first, then the most frequent.
func (l *Log) Summary() Summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Summary{
		Tallies:         l.agent.sorted(),
		Probes:          l.probes.sorted(),
		UnlistedAllowed: l.agent.unlistedAllowed,
		UnlistedRefused: l.agent.unlistedRefused,
		Grantable:       slices.Sorted(slices.Values(l.grantable)),
		MoreGrantable:   len(l.moreGrantable),
		Unused:          append([]string(nil), l.unused...),
	}
}

func (l *Log) setProbing(probing bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.probing = probing
}

// watch has allow entries reported as unused until a decision uses them. Policies that share a log
// have the same entries, so only the first counts.
func (l *Log) watch(entries []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.watching {
		l.watching, l.unused = true, slices.Clone(entries)
	}
}

// record counts a decision, and says whether it was a probe's.
func (l *Log) record(d Decision, command Command) (probe bool) {
	d.Target, d.group = shorten(d.Target), shorten(d.group)
	streamed := line{Decision: d, Grantable: d.grantable}
	if l.stream != nil && command.Program != "" {
		streamed.Args, streamed.Dir = shownArgs(command.Args, l.mask), shorten(l.mask(command.Dir))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if streamed.Probe = l.probing; l.stream != nil {
		l.stream.add(streamed)
	}
	if l.probing {
		l.probes.add(d)
		return true
	}
	l.agent.add(d)
	if d.used != "" {
		l.unused = slices.DeleteFunc(l.unused, func(entry string) bool { return entry == d.used })
	}
	switch {
	case d.grantable == "" || slices.Contains(l.grantable, d.grantable):
	case len(l.grantable) < maxGrantable:
		l.grantable = append(l.grantable, d.grantable)
	case len(l.moreGrantable) < maxCounted:
		l.moreGrantable[maphash.String(l.seed, d.grantable)] = struct{}{}
	}
	return false
}

func shorten(target string) string {
	if len(target) <= maxTargetBytes {
		return target
	}
	return strings.ToValidUTF8(target[:maxTargetBytes], "") + "…"
}

// kind is the decisions that share room in the log.
type kind struct {
	action  Action
	allowed bool
}

type counts struct {
	byTally                          map[Tally]int64 // keys have no Count
	listed                           map[kind]int
	unlistedAllowed, unlistedRefused int64
}

func (c *counts) add(d Decision) {
	c.count(Tally{Action: d.Action, Target: cmp.Or(d.group, d.Target), Allowed: d.Allowed, Rule: d.Rule}, 1)
}

// count adds n to a tally, which has no Count of its own.
func (c *counts) count(tally Tally, n int64) {
	if c.byTally == nil {
		c.byTally, c.listed = map[Tally]int64{}, map[kind]int{}
	}
	room := kind{tally.Action, tally.Allowed}
	switch {
	case c.byTally[tally] > 0:
		c.byTally[tally] += n
	case c.listed[room] < maxTallies:
		c.listed[room]++
		c.byTally[tally] = n
	case tally.Allowed:
		c.unlistedAllowed += n
	default:
		c.unlistedRefused += n
	}
}

func (c *counts) sorted() []Tally {
	tallies := slices.Collect(maps.Keys(c.byTally))
	for i, tally := range tallies {
		tallies[i].Count = c.byTally[tally]
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		switch {
		case a.Allowed == b.Allowed:
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Action, b.Action),
				cmp.Compare(a.Target, b.Target), cmp.Compare(a.Rule, b.Rule))
		case b.Allowed:
			return -1
		default:
			return 1
		}
	})
	return tallies
}
