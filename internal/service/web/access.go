package web

import (
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// recheckAfter is how long a page that is already open goes on getting updates before GitHub is asked
// again. Every other request asks.
const recheckAfter = 10 * time.Second

// errNoSession is the same for a hidden session as for one that does not exist.
var errNoSession error = &problem{
	http.StatusNotFound, "There is no such session", "It does not exist, or it belongs to a repository that you cannot read. " +
		"If its organisation uses SAML single sign-on, sign in to that on GitHub, then sign out here and in again.",
}

// onRepos returns the handler of a page about all the repositories that the viewer has been given access to.
func (s *site) onRepos(serve func(*reposRequest) error) http.Handler {
	return s.private(func(req *request) error {
		if req.watching() {
			if _, err := req.asViewer().Login(req.ctx()); err != nil {
				return gitHubFailed(err)
			}
			return req.stillVisible()
		}
		repos, err := newReposRequest(req)
		if err != nil {
			return err
		}
		return serve(repos)
	})
}

// onSession returns the handler of a page or a form for those who may see the session in its path.
func (s *site) onSession(serve func(*sessionRequest) error) http.Handler {
	return s.withSession(false, serve)
}

// onLog is onSession for a log or the diff.
func (s *site) onLog(serve func(*sessionRequest) error) http.Handler {
	return s.withSession(true, serve)
}

func (s *site) withSession(log bool, serve func(*sessionRequest) error) http.Handler {
	return s.private(func(req *request) error {
		session, err := s.store.Sessions.Get(req.ctx(), mux.Vars(req.http)["id"])
		if errors.Is(err, store.ErrNoSession) {
			return errNoSession
		} else if err != nil {
			return err
		}
		access, err := req.access(session.Repo)
		if err != nil {
			return err
		} else if !access.Read {
			return errNoSession
		}
		session.Repo.Owner, session.Repo.Name = access.Repo.Owner, access.Repo.Name
		withheld, err := req.whyWithheld(&session, access)
		switch on := (&sessionRequest{request: req, session: &session, may: access, withheld: withheld}); {
		case err != nil:
			return err
		case log && withheld != "":
			return showTab(on, http.StatusForbidden, "withheld", withheld, nil)
		case req.watching():
			return req.stillVisible()
		default:
			return serve(on)
		}
	})
}

// whyWithheld says why the viewer may not read a session's logs, or returns "". Unlike the report, which is
// on GitHub anyway, a log can hold whatever the session could read, so the viewer must be able to read all of that.
// It also holds the role's notes and what its servers answered, which are not for everybody who can read a public repository.
func (req *request) whyWithheld(session *record.Session, own github.Access) (string, error) {
	if own.Public && !own.Write {
		return "In a public repository, a session's logs and its diff are for people with write access.", nil
	}
	for _, other := range session.Role.ReadRepos {
		owner, name, _ := strings.Cut(other, "/")
		if access, err := req.access(webhook.Repo{Owner: owner, Name: name}); err != nil || !access.Read {
			return "This session's role may read another repository that you cannot, and its logs and its diff could quote that.", err
		}
	}
	return "", nil
}

// access returns what the viewer may do in a repository.
func (req *request) access(repo webhook.Repo) (github.Access, error) {
	key := accessKey{sha256.Sum256([]byte(req.viewer.Token)), repo}
	if access, ok := req.recent.get(key); ok && req.polled() {
		return access, nil
	}
	req.recent.forget(key)
	access, err := req.asViewer().Access(req.ctx(), repo)
	if err != nil {
		return access, gitHubFailed(err)
	}
	req.recent.put(key, access)
	return access, nil
}

type accessKey struct {
	token [sha256.Size]byte
	repo  webhook.Repo
}

type datedAccess struct {
	github.Access
	asked time.Time
}

func (d datedAccess) stale() bool { return time.Since(d.asked) >= recheckAfter }

// recentAccess remembers GitHub's answers for [recheckAfter]. The zero value is ready.
type recentAccess struct {
	mu      sync.Mutex
	answers map[accessKey]datedAccess
}

func (r *recentAccess) get(key accessKey) (github.Access, bool) {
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

func (r *recentAccess) put(key accessKey, access github.Access) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[accessKey]datedAccess{}
	}
	r.answers[key] = datedAccess{access, time.Now()}
}
