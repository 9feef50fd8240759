package fakehub

import (
	"cmp"
	"net/http"
	"strings"
)

// Lag says how far the hub is behind its own writes, as GitHub's replicas are. It is counted in requests
// rather than in time, so it costs a client only its own pauses. A hub starts with none.
type Lag struct {
	// REST, Git and LFS are how often each of those refuses a token that the App has just minted.
	REST, Git, LFS int
	// Status is that refusal: 401, 403 or 404. Zero takes them in turn, a token each.
	Status int
	// Labels is how many reads of an issue miss a label that a person has just put on. An issue that was
	// opened with the label is not found. This lag and the next end when the App comments in the repository.
	Labels int
	// Withdrawals is how many reads of an issue miss that a person has closed it or taken a label off.
	Withdrawals int
	// Pushes is how many tries at opening a pull request get a 422 after the App has pushed its branch.
	Pushes int
}

// UsualLag returns the least lag that shows every new token, label and push late.
func UsualLag() Lag { return Lag{REST: 1, Git: 1, LFS: 1, Labels: 1, Pushes: 1} }

// SetLag replaces the lag, for what happens from now on.
func (h *Hub) SetLag(lag Lag) {
	defer h.change()()
	h.lag = lag
}

// Lagged returns how many requests have met a lag.
func (h *Hub) Lagged() int {
	defer h.view()()
	return h.lagged
}

// behind reports whether a request meets a lag, and counts it off.
func (h *Hub) behind(left *int) bool {
	if *left <= 0 {
		return false
	}
	*left--
	h.lagged++
	return true
}

// delayToken starts a new token's lag.
func (h *Hub) delayToken(t *Token) {
	statuses := []int{http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden}
	t.lag = h.lag
	t.lag.Status = cmp.Or(h.lag.Status, statuses[len(h.tokens)%len(statuses)])
}

// admitNewToken refuses a token that the service which the request is for does not know yet.
func (h *Hub) admitNewToken(t *Token, r *http.Request) error {
	left, forbidden, hidden := &t.lag.Git, "Write access to repository not granted.", "Repository not found."
	rest := strings.HasPrefix(r.URL.Path, restPrefix+"/") || r.URL.Path == "/api/graphql"
	if rest {
		left, forbidden, hidden = &t.lag.REST, "Resource not accessible by integration", "Not Found"
	} else if strings.Contains(r.URL.Path, "/info/lfs/") {
		left = &t.lag.LFS
	}
	switch {
	case !h.behind(left):
		return nil
	case t.lag.Status == http.StatusUnauthorized, rest && !strings.HasPrefix(r.URL.Path, restPrefix+"/repos/"):
		return badCredentials()
	case t.lag.Status == http.StatusForbidden:
		return refuse(http.StatusForbidden, forbidden)
	default:
		return refuse(http.StatusNotFound, hidden)
	}
}

// replica is an earlier state of an issue, which some reads still get.
type replica struct {
	// issue is nil if there was none yet.
	issue document
	reads int
}

// delayChange keeps the subject as it is now for some reads. Call it before a person changes the subject.
func (s *subject) delayChange(login string, reads int) {
	if login != BotLogin && reads > 0 {
		s.replica = replica{s.issueJSON(), reads}
	}
}

// catchUp ends the lag of every issue. One that nobody reads would otherwise stay behind for ever.
func (r *Repo) catchUp() {
	for _, s := range r.subjects {
		s.replica = replica{}
	}
}

// delayedPull refuses a pull request from a branch whose push has not arrived everywhere.
func (r *Repo) delayedPull(head, base string) error {
	left := r.unseenPushes[head]
	if left == nil || !r.hub.behind(left) {
		return nil
	}
	if *left%2 == 0 {
		return invalid(problem{Resource: "PullRequest", Field: "head", Code: "invalid"})
	}
	return invalid(problem{Resource: "PullRequest", Code: "custom", Message: "No commits between " + base + " and " + head})
}

// RefuseAsSpam answers the App's next writes to repositories with the 422 that GitHub gives to content
// that comes too fast.
func (h *Hub) RefuseAsSpam(writes int) {
	defer h.change()()
	h.spam = writes
}

func (h *Hub) admitAsContent() error {
	switch {
	case !h.behind(&h.spam):
		return nil
	case h.spam%2 == 0:
		return invalid(problem{Resource: "Issue", Field: "base", Code: "custom", Message: "was submitted too quickly"})
	default:
		return invalid(problem{Resource: "IssueComment", Field: "data", Code: "abuse"})
	}
}
