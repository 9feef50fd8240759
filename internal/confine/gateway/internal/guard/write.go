package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const unlistedWrite = "a session may only comment on its issue or pull request, open or edit its own pull request, and review; no setting widens that"

// scope is what a write may be aimed at.
type scope int

const (
	// conversation is the session's subject or its own pull request.
	conversation scope = iota
	// ownPull is an open pull request from the session's branch.
	ownPull
	// newPull is the session's repository, for a pull request from the session's branch.
	newPull
)

// write is a REST request or a GraphQL mutation, reduced to what is checked.
type write struct {
	scope scope
	// number (REST) or nodeID (GraphQL) is what the write is aimed at.
	number int
	nodeID string
	// head is the branch of a new pull request.
	head    string
	fields  fields
	allowed []string
	// encode returns the request's body, given the fields as they are to be sent.
	encode func(json.RawMessage) ([]byte, error)
}

func (c apiCheck) examineWrite(w write) error {
	for _, name := range slices.Sorted(maps.Keys(w.fields)) {
		if !slices.Contains(w.allowed, name) {
			return deny(ruleUnlisted, "a session may not set %.50q here, only %s", name, strings.Join(w.allowed, ", "))
		}
	}
	// Only the submit_review tool checks that the role may approve, and that no fork's code dictated it.
	if _, given := w.fields["event"]; given && w.fields.text("event") != "COMMENT" {
		return deny(ruleUnlisted, "a review through the API may only comment; approving or requesting changes takes the role's tool submit_review")
	}
	cleaned, err := c.guard.cleanText(w)
	if err != nil {
		return err
	}
	if err := c.guard.checkTarget(c.out.Context(), w); err != nil {
		return err
	}
	body, err := w.encode(cleaned)
	if err != nil {
		return err
	}
	c.body.sendJSON(body)
	c.allow(ruleWrite, c.guard.ownAuth(bearer))
	return nil
}

// checkTarget refuses a write that is aimed outside its scope. A node id says nothing about what it
// names, so GitHub is asked for the ids that are in scope.
func (g *Guard) checkTarget(ctx context.Context, w write) error {
	if w.scope == newPull {
		return g.checkNewPull(ctx, w)
	}
	if w.scope == conversation {
		if ok, err := g.isSubject(ctx, w); ok || err != nil {
			return err
		}
	}
	pulls, err := g.ownPulls(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(pulls, w.targets) {
		return nil
	}
	allowed := "the open pull request from its own branch"
	if w.scope == conversation {
		allowed = fmt.Sprintf("%s#%d and %s", g.cfg.Repo, g.cfg.Number, allowed)
	}
	return deny(ruleSubject, "this session may do that only on %s", allowed)
}

func (g *Guard) isSubject(ctx context.Context, w write) (bool, error) {
	if w.nodeID == "" {
		return w.targets(record{Number: g.cfg.Number}), nil
	}
	subject, err := g.subject(ctx)
	return slices.ContainsFunc(subject, w.targets), err
}

func (g *Guard) checkNewPull(ctx context.Context, w write) error {
	if g.cfg.Branch == "" {
		return deny(ruleSubject, "%s, so it opens no pull request", noBranch)
	}
	branch := w.head
	if owner, rest, qualified := strings.Cut(w.head, ":"); qualified && equalFoldASCII(owner, g.owner()) {
		branch = rest
	}
	if branch != g.cfg.Branch {
		return deny(ruleSubject, "this session opens pull requests only from %s", g.cfg.Branch)
	}
	if w.nodeID == "" {
		return nil
	}
	own, err := g.ownRepository(ctx)
	if err != nil {
		return err
	}
	if w.targets(own) {
		return nil
	}
	return deny(ruleSubject, "this session writes only to %s", g.cfg.Repo)
}

func (w write) targets(r record) bool {
	return w.nodeID != "" && w.nodeID == r.NodeID || w.number != 0 && w.number == r.Number
}
