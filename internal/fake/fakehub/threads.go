package fakehub

import (
	"slices"
	"strconv"
	"strings"
)

const threadsPerPage = 100

// Resolve has somebody mark the thread that an inline comment began as resolved.
func (r *Repo) Resolve(number int, thread int64) {
	r.actOn("resolve a thread of", number, func(s *subject) error {
		first := s.remark(thread)
		if first == nil || first.replyTo != 0 {
			return notFound()
		}
		first.resolved = true
		return nil
	})
}

// Resolved reports whether the thread that an inline comment began is resolved.
func (r *Repo) Resolved(number int, thread int64) bool {
	defer r.hub.view()()
	s := r.subject(number)
	return s != nil && s.remark(thread) != nil && s.remark(thread).resolved
}

// reviewThreads answers the query of that name. A cursor counts the threads before it.
func (r *Repo) reviewThreads(token *Token, number int, after string) (document, error) {
	if err := r.authorize(token, "pull_requests", Read); err != nil {
		return nil, err
	}
	s := r.subject(number)
	if s == nil || s.pull == nil {
		return nil, notFound()
	}
	all := filter(s.remarks(0), func(m remark) bool { return m.replyTo == 0 })
	from, _ := strconv.Atoi(after)
	to := min(from+threadsPerPage, len(all))
	nodes := list(all[min(from, to):to], func(m remark) document {
		return join(field("id", nodeID("PRRT", m.id)), field("isResolved", m.resolved),
			field("comments", field("nodes", []document{join(field("databaseId", m.id))})))
	})
	pageInfo := join(field("hasNextPage", to < len(all)), field("endCursor", strconv.Itoa(to)))
	return join(field("repository", field("pullRequest", field("reviewThreads", join(field("pageInfo", pageInfo), field("nodes", nodes)))))), nil
}

// thread returns the first comment of the thread that has a node id, or nil.
func (r *Repo) thread(id string) *remark {
	for _, s := range r.pulls() {
		if i := slices.IndexFunc(s.pull.remarks, func(m remark) bool { return m.replyTo == 0 && nodeID("PRRT", m.id) == id }); i >= 0 {
			return &s.pull.remarks[i]
		}
	}
	return nil
}

// resolveThread needs write access to contents too, as GitHub's mutation does.
func (r *Repo) resolveThread(token *Token, first *remark) (document, error) {
	if err := r.authorize(token, "contents", Write); err != nil {
		return nil, err
	}
	if err := r.admitWrite(token, "pull_requests"); err != nil {
		return nil, err
	}
	first.resolved = true
	return join(field("resolveReviewThread", field("thread", field("isResolved", true)))), nil
}

// hunkUpTo ends a hunk at a comment's line, as GitHub shows it. The hunk's side begins at the line start.
func hunkUpTo(c ReviewComment, hunk string, start int) string {
	otherSide, lines := "-", strings.Split(hunk, "\n")
	if c.Side == "LEFT" {
		otherSide = "+"
	}
	for i, line := range lines[1:] {
		if !strings.HasPrefix(line, otherSide) && !strings.HasPrefix(line, `\`) {
			if start++; start > c.Line {
				return strings.Join(lines[:i+2], "\n")
			}
		}
	}
	return hunk
}
