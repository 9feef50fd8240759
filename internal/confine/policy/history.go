package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
)

// history is the earlier decisions on which rules can depend. The policy's lock guards it, and the rule sets' marks.
type history struct {
	permitted map[Action]int64
	// watched are the actions whose counts some rule reads.
	watched []Action
	// current is context.permitted for the next request.
	current cedar.Record
	active  map[*tracked]struct{}
}

// tracked is a permitted request that is still under way.
type tracked struct {
	req     Request
	earlier int64
	end     func()
}

// Track keeps checking a request that d allowed, for as long as it lasts. If a mark or a count
// of another action comes to forbid it, end is called before the decision that brought this about
// is returned, so a connection opened before a file is read cannot carry the file away. end must
// not call the policy. The caller calls release when the request is over.
func (p *Policy) Track(req Request, d Decision, end func()) (release func()) {
	if !p.usesHistory {
		return func() {}
	}
	t := &tracked{req: req, earlier: d.earlier, end: end}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.active[t] = struct{}{}
	p.recheck(t)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.history.active, t)
	}
}

// remember adds a decision to the history. A marked forbid counts when it matches, and a marked
// permit when its request is allowed.
func (p *Policy) remember(d Decision, marks []markMatch) {
	action, changed := d.Action.cedarAction(), false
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
			m.apply()
			marked = true
		}
	}
	if !changed && !marked {
		return
	}
	for t := range p.history.active {
		if marked || t.req.Action.cedarAction() != action {
			p.recheck(t)
		}
	}
}

// recheck ends a tracked request that would now be refused.
func (p *Policy) recheck(t *tracked) {
	if d, _ := p.evaluate(&t.req, t.earlier); !d.Allowed {
		delete(p.history.active, t)
		p.record(&t.req, &d)
		t.end()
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
