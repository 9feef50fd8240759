package web

import (
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/store"
)

// recheckAfter is how long a page that is already open goes on getting news before GitHub is asked
// again. Every other request asks.
const recheckAfter = 10 * time.Second

// errNoSession does not tell a session that is hidden from one that does not exist.
var errNoSession error = &problem{
	http.StatusNotFound, "There is no such session", "It does not exist, or it belongs to a repository that you cannot read.",
}

// onSession returns the handler of a page or a form for those who may see the session in its path.
func (s *site) onSession(serve func(*sessionVisit) error) http.Handler {
	return s.private(func(v *visit) error {
		session, err := s.store.Session(v.ctx(), mux.Vars(v.r)["id"])
		if errors.Is(err, store.ErrNoSession) {
			return errNoSession
		} else if err != nil {
			return err
		}
		access, err := v.access(&session)
		if err != nil {
			return err
		}
		session.Repo.Owner, session.Repo.Name = access.Repo.Owner, access.Repo.Name
		return serve(&sessionVisit{visit: v, session: &session, mayAct: access.Write})
	})
}

// access returns what the viewer may do in a session's repository, or an error if they may not read it.
func (v *visit) access(session *store.Session) (hub.Access, error) {
	key := accessKey{sha256.Sum256([]byte(v.viewer.Token)), session.ID}
	if access, ok := v.recent.get(key); ok && v.polled() {
		return access, nil
	}
	v.recent.forget(key)
	access, err := v.github().Access(v.ctx(), session.Repo)
	switch {
	case err != nil:
		return access, unanswered(err)
	case !access.Read:
		return access, errNoSession
	}
	v.recent.put(key, access)
	return access, nil
}

type accessKey struct {
	token   [sha256.Size]byte
	session string
}

type datedAccess struct {
	hub.Access
	asked time.Time
}

func (d datedAccess) stale() bool { return time.Since(d.asked) >= recheckAfter }

// recentAccess remembers GitHub's answers for [recheckAfter]. The zero value is ready.
type recentAccess struct {
	mu      sync.Mutex
	answers map[accessKey]datedAccess
}

func (r *recentAccess) get(key accessKey) (hub.Access, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer := r.answers[key]
	return answer.Access, !answer.stale()
}

func (r *recentAccess) forget(key accessKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.answers, func(k accessKey, answer datedAccess) bool { return k == key || answer.stale() })
}

func (r *recentAccess) put(key accessKey, access hub.Access) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[accessKey]datedAccess{}
	}
	r.answers[key] = datedAccess{access, time.Now()}
}
