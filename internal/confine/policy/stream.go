package policy

import (
	"encoding/json"
	"hash/maphash"
	"io"
	"strings"
	"time"
)

const (
	// The room in the stream for each action's lines. Together they stay within the 64 MiB that a store keeps.
	allowedRoom = 4 << 20
	refusedRoom = 1 << 20
	// maxRemembered is how many allowed reads are spelt out before all further ones are taken for repeats.
	maxRemembered = 10_000
	maxArgsBytes  = 4 << 10
)

// line is a decision as it is streamed.
type line struct {
	Time time.Time `json:"time"`
	Decision
	// Args and Dir are a command's.
	Args  []string `json:"args,omitempty"`
	Dir   string   `json:"cwd,omitempty"`
	Probe bool     `json:"probe,omitempty"`
	// Grantable is the allow entry that would have admitted a refused host.
	Grantable string `json:"grantable,omitempty"`
	// Count, if set, is how many decisions the line stands for that have no line of their own.
	Count int64 `json:"count,omitempty"`
}

// stream writes decisions as lines of JSON. It counts those that would crowd out others: repeated reads, and
// whatever its action has no more room for.
type stream struct {
	out     io.Writer
	seed    maphash.Seed
	spelt   map[kind]map[uint64]struct{}
	written map[kind]int
	counted counts
}

func newStream(out io.Writer) *stream {
	return &stream{out: out, seed: maphash.MakeSeed(), spelt: map[kind]map[uint64]struct{}{}, written: map[kind]int{}}
}

func (s *stream) add(l line) {
	k, room := kind{l.Action, l.Allowed}, refusedRoom
	if l.Allowed {
		room = allowedRoom
	}
	if s.written[k] >= room || l.Action == FSRead && s.repeats(k, l.Decision) {
		s.counted.add(l.Decision)
		return
	}
	s.written[k] += s.write(l)
}

func (s *stream) repeats(k kind, d Decision) bool {
	key := maphash.Comparable(s.seed, [2]string{d.Target, d.Rule})
	if _, seen := s.spelt[k][key]; seen || len(s.spelt[k]) == maxRemembered {
		return true
	}
	if s.spelt[k] == nil {
		s.spelt[k] = map[uint64]struct{}{}
	}
	s.spelt[k][key] = struct{}{}
	return false
}

func (s *stream) write(l line) int {
	l.Time = time.Now().UTC()
	text, _ := json.Marshal(l)             // A line always marshals.
	_, _ = s.out.Write(append(text, '\n')) // A failure changes no decision and no count.
	return len(text) + 1
}

// flush writes what has been counted.
func (s *stream) flush() {
	for _, tally := range s.counted.sorted() {
		s.write(line{Decision: Decision{Action: tally.Action, Target: tally.Target, Allowed: tally.Allowed, Rule: tally.Rule}, Count: tally.Count})
	}
	if n := s.counted.unlistedRefused; n > 0 {
		s.write(line{Decision: Decision{Target: "others"}, Count: n})
	}
	if n := s.counted.unlistedAllowed; n > 0 {
		s.write(line{Decision: Decision{Target: "others", Allowed: true}, Count: n})
	}
	s.counted = counts{}
}

// shownArgs masks a command's arguments, and only then cuts them short, which could leave half a secret unknown.
func shownArgs(args []string, mask func(string) string) (shown []string) {
	room := maxArgsBytes
	for _, arg := range args {
		if arg = mask(arg); len(arg) >= room {
			return append(shown, strings.ToValidUTF8(arg[:room], "")+"…")
		}
		shown, room = append(shown, arg), room-len(arg)-1
	}
	return shown
}
