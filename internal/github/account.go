package github

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// AccountReaders is how many of an [Account]'s repositories to read at once.
const AccountReaders = 4

// filesPerMinute is four fifths of the 900 requests a minute that GitHub allows to one endpoint. Only
// the one for files is asked more than once for each repository.
const filesPerMinute = 720

// Account reads all the repositories of one installation. It has one token for them all, and leaves half of
// the hour's requests to sessions. It is safe for concurrent use, and the caller must Close it.
type Account struct {
	// OnLimit, if it is set, is told of each rate limit, which is then waited out. Otherwise a limit fails the request.
	OnLimit func(until time.Time)

	base *Repo

	mu sync.Mutex
	// paused is when requests may go on, and announced the last such time that OnLimit was told.
	paused, announced time.Time
	// limited says that this GitHub has rate limits, which an Enterprise Server need not.
	limited bool
	// sent holds the times of the latest requests for files, at most [filesPerMinute].
	sent []time.Time
}

// Member is one of an [Account]'s repositories. It can only read, and is closed with the account.
type Member struct {
	*Repo
	Private bool
}

// Account returns access to the repositories of an installation, whose account has that login.
func (c *Client) Account(installation int64, login string) *Account {
	a := &Account{base: c.Repo(installation, webhook.Repo{Owner: login}, tokens.Permissions{})}
	a.base.scope = tokens.ReadEverywhere(installation)
	a.base.lease = c.app.Lease(a.base.scope)
	return a
}

// Account returns access to all the repositories of r's installation.
func (r *Repo) Account() *Account { return r.client.Account(r.scope.Installation, r.Owner) }

// Close revokes the token.
func (a *Account) Close(ctx context.Context) { a.base.Close(ctx) }

// Members returns the repositories in which sessions can run, by name.
func (a *Account) Members(ctx context.Context) ([]Member, error) {
	var active []tokens.Repository
	err := a.Patiently(ctx, func() (err error) {
		active, err = a.base.client.app.ActiveRepositories(ctx, a.base.scope.Installation)
		return err
	})
	slices.SortFunc(active, func(a, b tokens.Repository) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return convertAll(active, a.member), err
}

func (a *Account) member(listed tokens.Repository) Member {
	repo := a.base.Public(a.base.Owner, listed.Name)
	repo.ID = listed.ID
	paced := repo.Pacer().around(roundTripFunc(repo.authenticate))
	repo.api = repo.client.api(roundTripFunc(func(req *http.Request) (resp *http.Response, err error) {
		// The wait comes before the token is added, since that may expire meanwhile.
		err = a.Patiently(req.Context(), func() error {
			if err := a.awaitTurn(req); err != nil {
				return err
			}
			if resp, err = paced.RoundTrip(req); err == nil { //nolint:bodyclose // The caller closes it.
				a.observe(resp.Header)
			}
			return err
		})
		return resp, err
	}))
	return Member{repo, listed.Private}
}

// Patiently calls do, and again after each rate limit if the account waits for those.
func (a *Account) Patiently(ctx context.Context, do func() error) error {
	for {
		err := do()
		limit, limited := errors.AsType[*rateLimitError](err)
		if !limited {
			return err
		}
		a.mu.Lock()
		if limit.until.After(a.paused) {
			a.paused = limit.until
		}
		if a.OnLimit != nil && time.Now().After(a.announced) {
			a.announced = a.paused
			a.OnLimit(a.paused)
		}
		a.mu.Unlock()
		if a.OnLimit == nil {
			return err
		}
		if err := sleep(ctx, time.Until(limit.until)); err != nil {
			return err
		}
	}
}

// awaitTurn spaces requests for files out, and returns the limit that has paused all requests, if any.
func (a *Account) awaitTurn(req *http.Request) error {
	a.mu.Lock()
	turn := time.Now()
	if paused := a.paused; turn.Before(paused) {
		a.mu.Unlock()
		return &rateLimitError{paused}
	}
	if a.limited && strings.Contains(req.URL.Path, "/contents/") {
		if len(a.sent) == filesPerMinute {
			if free := a.sent[0].Add(time.Minute); free.After(turn) {
				turn = free
			}
			a.sent = a.sent[1:]
		}
		a.sent = append(a.sent, turn)
	}
	a.mu.Unlock()
	return sleep(req.Context(), time.Until(turn))
}

func (a *Account) observe(header http.Header) {
	quota, reset, limited := quotaIn(header)
	header.Del("X-RateLimit-Reset") // or go-github would refuse the next request itself
	if !limited {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.limited = true
	if until := time.Unix(reset, 0); quota.Remaining <= quota.Limit/2 && until.After(a.paused) {
		a.paused = until
	}
}
