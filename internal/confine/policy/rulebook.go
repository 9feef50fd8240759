package policy

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/cedar-policy/cedar-go"
)

// rulebook is a [Source], ready to be asked. Its marks are its own, so that a repository's rules
// cannot set one on which the operator's rely.
type rulebook struct {
	bounded  bool
	ceiling  Hosts
	byAction map[Action]chapter
	byID     map[cedar.PolicyID]*rule

	marked []string
	marks  cedar.Set // marked, as rules see it
}

// chapter is the rules for one action, in the order written.
type chapter []*rule

// All makes a chapter a [cedar.PolicyIterator].
func (c chapter) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) {
		for _, r := range c {
			if !yield(r.key, r.policy) {
				return
			}
		}
	}
}

func newRulebook(source Source) (*rulebook, error) {
	rules, problems := parse(source.Text)
	var errs []error
	for _, p := range problems {
		errs = append(errs, fmt.Errorf("%s: sandbox.policy %s; %s", source.place(p.Line), p.Cause, p.Suggestion))
	}
	ceiling, err := ParseAllow(source.Ceiling)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	b := &rulebook{bounded: source.Bounded, ceiling: ceiling, byAction: map[Action]chapter{}, byID: map[cedar.PolicyID]*rule{}}
	for i, r := range rules {
		r.key, r.id = cedar.PolicyID(fmt.Sprint(i)), cmp.Or(r.id, source.place(r.line))
		b.byID[r.key] = r
		for _, action := range r.actions {
			b.byAction[action] = append(b.byAction[action], r)
		}
	}
	return b, nil
}

// ruling is what the rulebooks make of a request.
type ruling struct {
	// refusal is set if a rule forbids the request, or fails.
	refusal *Decision
	// permit is the first permit that counts, and overreach one that does not.
	permit, overreach *rule
	marks             []mark
}

// mark is a marked rule that matched.
type mark struct {
	book *rulebook
	rule *rule
}

// consult adds the rulebook's answer to a ruling.
func (b *rulebook) consult(req *Request, q cedar.Request, listed bool, into *ruling) {
	_, answer := cedar.Authorize(b.byAction[req.Action.ruled()], nil, q)
	// cedar-go skips a rule that fails, which for a forbid would allow the request.
	if len(answer.Errors) > 0 && into.refusal == nil {
		failed := answer.Errors[0]
		into.refusal = new(refuse(b.byID[failed.PolicyID].id, "the rule could not be evaluated (%.200s); correct it in the role's sandbox.policy", failed.Message))
	}
	for _, reason := range answer.Reasons {
		r := b.byID[reason.PolicyID]
		switch {
		case r.forbids():
			into.refusal = cmp.Or(into.refusal, new(forbidden(req, r)))
		case b.reaches(req, listed):
			into.permit = cmp.Or(into.permit, r)
		default:
			into.overreach = r
		}
		if r.mark != "" && !slices.Contains(b.marked, r.mark) {
			into.marks = append(into.marks, mark{b, r})
		}
	}
}

func forbidden(req *Request, r *rule) Decision {
	return refuse(r.id, "%s of %s is forbidden; %s", req.Action, shorten(req.target()),
		cmp.Or(r.reason, "change that rule in the role's sandbox.policy to allow it"))
}

// reaches says whether the rulebook's permits count for a request.
func (b *rulebook) reaches(req *Request, listed bool) bool {
	if !b.bounded || listed {
		return true
	}
	_, ok := b.ceiling.Match(req.Endpoint)
	return ok && req.Action.networked()
}

func (m mark) set() {
	m.book.marked = append(m.book.marked, m.rule.mark)
	m.book.marks = setOf(m.book.marked)
}
