// Package guard restricts a sandbox's requests to GitHub to one repository and one branch.
//
// It decides nothing itself: it reads a request, and says what grant or denial the policy
// should weigh and what may then be sent.
package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
)

// maxBodies is how many API requests' bodies are held in memory at once.
const maxBodies = 8

// The rules under which requests are allowed.
const (
	ruleHost       = "github"
	ruleRead       = "github: read"
	rulePublicRead = "github: public read"
	ruleWrite      = "github: listed write"
	rulePush       = "github: own branch"
)

// The rules under which requests are refused.
const (
	ruleProtocol   = "github: https only"
	ruleUnreadable = "github: unreadable request"
	ruleForeign    = "github: foreign credential"
	ruleTokenless  = "github: token withheld"
	ruleUnlisted   = "github: unlisted write"
	ruleSubject    = "github: other subject"
	ruleText       = "github: forbidden text"
	ruleBranch     = "github: other ref"
	rulePushCheck  = "github: push check"
	ruleLFS        = "github: large file upload"
	ruleUngranted  = "github: not in read_repos"
	ruleCap        = "github: session cap"
	ruleRateLimit  = "github: rate limit"
	ruleUnverified = "github: unverified"
)

// TokenFunc returns the current token.
type TokenFunc = func(ctx context.Context) (string, error)

// Access is what a session may do on GitHub.
type Access struct {
	// URL is the site, such as https://github.com. APIURL is the root of its REST API, such as
	// https://api.github.com or https://HOST/api/v3.
	URL, APIURL string
	// Repo is "owner/name".
	Repo string
	// Number is the session's issue or pull request.
	Number int
	// Branch is the one branch that may be pushed, without "refs/heads/". If it is empty the
	// session pushes nothing, and opens or edits no pull request.
	Branch string
	// Token is for the session's own repository.
	Token TokenFunc
	// ReadRepos are the other repositories that the session may read, by "owner/name", each with
	// a token of its own.
	ReadRepos map[string]TokenFunc
	// Hygiene rewrites the text of every write. Without it the session writes nothing through the API.
	Hygiene Hygiene
	// Writes, if set, is shared with whatever else writes for the session.
	Writes *Writes
	// Pacer, if set, is asked before every API request that has a token.
	Pacer Pacer
	// BeforeDiscussion, if set, is told before a request reads issues, pull requests, comments or the
	// like, where anybody may have written.
	BeforeDiscussion func(context.Context)
	// CheckPush sees a push to Branch before GitHub does; an error refuses it, and git prints the
	// error. oldSHA is all zeros for a new branch. The pack may be thin, or hold no objects.
	CheckPush func(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error
}

// Config is what a guard needs from its gateway.
type Config struct {
	Access
	// Placeholder stands for the token inside the sandbox.
	Placeholder string
	SpoolDir    string
	// Secrets may not appear in text sent to GitHub.
	Secrets *secret.Set
	// AddSecret is told of every token before it is used.
	AddSecret func(token string)
	// Transport carries the guard's own API lookups, under the context of the request that needs them.
	Transport http.RoundTripper
}

// Guard examines one session's requests to GitHub. It is safe for concurrent use.
type Guard struct {
	cfg Config
	site

	bodies     semaphore
	spool      semaphore
	downloads  downloads
	repository atomic.Pointer[record] // once it has been looked up
}

// New returns a guard for the given access.
func New(cfg Config) (*Guard, error) {
	if owner, name, _ := strings.Cut(cfg.Repo, "/"); owner == "" || name == "" {
		return nil, fmt.Errorf("github access: %q is not owner/name", cfg.Repo)
	}
	if cfg.Token == nil || cfg.Branch != "" && cfg.CheckPush == nil {
		return nil, errors.New("github access needs a token and, with a branch, a check for pushes")
	}
	site, err := newSite(cfg.URL, cfg.APIURL)
	if err != nil {
		return nil, err
	}
	if cfg.Writes == nil {
		cfg.Writes = NewWrites(0, 0)
	}
	if cfg.Pacer == nil {
		cfg.Pacer = unpaced{}
	}
	return &Guard{
		cfg:    cfg,
		site:   site,
		bodies: make(semaphore, maxBodies),
		spool:  make(semaphore, 1),
	}, nil
}

// Placeholder returns what stands for the token inside the sandbox.
func (g *Guard) Placeholder() string {
	return g.cfg.Placeholder
}

// Examine reads out, a request that is addressed to GitHub and that req describes so far. It may
// consume the body, and it rewrites out so that GitHub gets exactly what was examined. w serves
// only to put a deadline on reading. A tokenless client may only read what is public. The caller closes
// the verdict.
func (g *Guard) Examine(w http.ResponseWriter, out *http.Request, req policy.Request, tokenless bool) *Verdict {
	body := &requestBody{out: out, controller: http.NewResponseController(w), inMemory: g.bodies}
	v := &Verdict{guard: g, request: req, body: body}
	e := &examination{guard: g, out: out, body: body, verdict: v}
	if !isRead(out) {
		e.describe(policy.GitHubWrite, fmt.Sprintf("%.20s %s", out.Method, out.URL.EscapedPath()))
	}
	err := router{e}.examine(tokenless)
	if err == nil && v.metered() {
		err = g.charge(out.Context(), v.request.Action == policy.GitHubWrite)
	}
	if err != nil {
		found, ok := errors.AsType[denial](err)
		if !ok {
			found = denial{Rule: ruleUnverified, Reason: "the request could not be checked: " + err.Error()}
		}
		found.Reason = g.cfg.Secrets.Redact(found.Reason)
		v.request.Denial = (*policy.Denial)(&found)
	}
	v.request.Target = g.cfg.Secrets.Redact(v.request.Target)
	return v
}

func (g *Guard) token(ctx context.Context, source TokenFunc) (string, error) {
	token, err := source(ctx)
	if err != nil {
		return "", fmt.Errorf("get the session's token: %w", err)
	}
	g.cfg.AddSecret(token)
	return token, nil
}

// denial is a ground for refusing, as an error.
type denial policy.Denial

func deny(rule, format string, args ...any) error {
	return denial{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

func (d denial) Error() string { return d.Reason }

// semaphore bounds how many requests use something at once.
type semaphore chan struct{}
