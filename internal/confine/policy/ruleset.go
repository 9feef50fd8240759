package policy

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/cedar-policy/cedar-go"
)

// ruleSet is a [Source], compiled. Its marks are its own, so that a repository's rules
// cannot set one on which the operator's rely.
type ruleSet struct {
	bounded  bool
	ceiling  Hosts
	byAction map[Action]ruleList
	byID     map[cedar.PolicyID]*rule

	marked []string
	marks  cedar.Set // marked, as rules see it
}

// ruleList is the rules for one action, in the order written.
type ruleList []*rule

// All makes a ruleList a [cedar.PolicyIterator].
func (l ruleList) All() iter.Seq2[cedar.PolicyID, *cedar.Policy] {
	return func(yield func(cedar.PolicyID, *cedar.Policy) bool) {
		for _, r := range l {
			if !yield(r.key, r.policy) {
				return
			}
		}
	}
}

func newRuleSet(source Source) (*ruleSet, error) {
	rules, problems := parse(source.Text)
	var errs []error
	for _, p := range problems {
		errs = append(errs, fmt.Errorf("%s: sandbox.policy %s; %s", source.position(p.Line), p.Cause, p.Suggestion))
	}
	ceiling, err := ParseAllow(source.Ceiling)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	s := &ruleSet{bounded: source.Bounded, ceiling: ceiling, byAction: map[Action]ruleList{}, byID: map[cedar.PolicyID]*rule{}}
	for i, r := range rules {
		r.key, r.id = cedar.PolicyID(fmt.Sprint(i)), cmp.Or(r.id, source.position(r.line))
		s.byID[r.key] = r
		for _, action := range r.actions {
			s.byAction[action] = append(s.byAction[action], r)
		}
	}
	return s, nil
}

// cedarResult is the combined answer of the rule sets to a request.
type cedarResult struct {
	// refusal is set if a rule forbids the request, or fails.
	refusal *Decision
	// permit is the first permit that counts, and aboveCeiling one that is above its ceiling.
	permit, aboveCeiling *rule
	// publish is the first of the operator's permits that names the request's host and its method, which writes.
	publish *rule
	marks   []markMatch
}

// markMatch is a rule with a @mark that matched.
type markMatch struct {
	set  *ruleSet
	rule *rule
}

// authorize adds the rule set's answer to a cedarResult.
func (s *ruleSet) authorize(req *Request, q cedar.Request, listed bool, into *cedarResult) {
	_, answer := cedar.Authorize(s.byAction[req.Action.cedarAction()], nil, q)
	// cedar-go skips a rule that fails, which for a forbid would allow the request.
	if len(answer.Errors) > 0 && into.refusal == nil {
		failed := answer.Errors[0]
		into.refusal = new(refuse(s.byID[failed.PolicyID].id, "the rule could not be evaluated (%.200s); correct it in the role's sandbox.policy", failed.Message))
	}
	for _, reason := range answer.Reasons {
		r := s.byID[reason.PolicyID]
		switch {
		case r.forbids():
			into.refusal = cmp.Or(into.refusal, new(forbidden(req, r)))
		case s.reaches(req, listed):
			into.permit = cmp.Or(into.permit, r)
			if !s.bounded && isWrite(req.HTTP.Method) && r.spellsOut(req) {
				into.publish = cmp.Or(into.publish, r)
			}
		default:
			into.aboveCeiling = r
		}
		if r.mark != "" && !slices.Contains(s.marked, r.mark) {
			into.marks = append(into.marks, markMatch{s, r})
		}
	}
}

func forbidden(req *Request, r *rule) Decision {
	return refuse(r.id, "%s of %s is forbidden; %s", req.Action, shorten(req.target()),
		cmp.Or(r.reason, "change that rule in the role's sandbox.policy to allow it"))
}

// reaches says whether the rule set's permits count for a request.
func (s *ruleSet) reaches(req *Request, listed bool) bool {
	if !s.bounded || listed {
		return true
	}
	_, ok := s.ceiling.Match(req.Endpoint)
	return ok && req.Action.networked()
}

func (m markMatch) apply() {
	m.set.marked = append(m.set.marked, m.rule.mark)
	m.set.marks = setOf(m.set.marked)
}
