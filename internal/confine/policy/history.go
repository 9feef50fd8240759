package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
)

// history is what rules can look back on. The policy's lock guards it, and the rulebooks' marks.
type history struct {
	permitted map[Action]int64
	// watched are the actions whose counts some rule reads.
	watched []Action
	// current is context.permitted as it now stands.
	current cedar.Record
	held    map[*hold]struct{}
}

// hold is a permitted request that is still under way.
type hold struct {
	req     Request
	earlier int64
	end     func()
}

// Track keeps a request that d allowed under the rules for as long as it lasts. If a mark or a count
// of another action comes to forbid it, end is called before the decision that brought this about
// is returned, so a connection opened before a file is read cannot carry the file away. end must
// not call the policy. The caller calls release when the request is over.
func (p *Policy) Track(req Request, d Decision, end func()) (release func()) {
	if !p.looksBack {
		return func() {}
	}
	h := &hold{req: req, earlier: d.earlier, end: end}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.held[h] = struct{}{}
	p.review(h)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.history.held, h)
	}
}

// remember adds a decision to the history. A marked forbid counts when it matches, and a marked
// permit when its request is allowed.
func (p *Policy) remember(d Decision, marks []mark) {
	action, changed := d.Action.ruled(), false
	if d.Allowed {
		p.history.permitted[action]++
		changed = slices.Contains(p.history.watched, action)
	}
	if changed {
		p.history.current = p.history.record(action, p.history.permitted[action])
	}
	marked := false
	for _, m := range marks {
		if d.Allowed || m.rule.forbids() {
			m.set()
			marked = true
		}
	}
	if !changed && !marked {
		return
	}
	for h := range p.history.held {
		if marked || h.req.Action.ruled() != action {
			p.review(h)
		}
	}
}

// review ends a held request that would now be refused.
func (p *Policy) review(h *hold) {
	if d, _ := p.evaluate(&h.req, h.earlier); !d.Allowed {
		delete(p.history.held, h)
		p.record(&h.req, &d)
		h.end()
	}
}

// counts returns context.permitted for a request that had so many of its own action before it.
func (h *history) counts(action Action, earlier int64) cedar.Record {
	if earlier == h.permitted[action] {
		return h.current
	}
	return h.record(action, earlier)
}

func (h *history) record(action Action, earlier int64) cedar.Record {
	counts := make(cedar.RecordMap, len(h.watched))
	for _, watched := range h.watched {
		if watched == action {
			counts[cedar.String(watched)] = cedar.Long(earlier)
		} else {
			counts[cedar.String(watched)] = cedar.Long(h.permitted[watched])
		}
	}
	return cedar.NewRecord(counts)
}
