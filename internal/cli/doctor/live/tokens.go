package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/tokens"
)

func readScope(t *trial) tokens.Scope {
	return tokens.Scope{Installation: t.installation.ID, RepoID: t.repo.ID, Permissions: tokens.Permissions{tokens.Contents: tokens.Read}}
}

// withToken mints a token for use, and revokes it whatever happens.
func withToken(ctx context.Context, t *trial, scope tokens.Scope, use func(token string) error) error {
	lease := t.client.Lease(scope)
	token, err := lease.Token(ctx)
	if err != nil {
		return err
	}
	t.log.secrets.Add(token)
	return errors.Join(use(token), lease.Revoke(context.WithoutCancel(ctx)))
}

// lag is how a service has answered new tokens.
type lag struct {
	service  github.Service
	late     int
	longest  time.Duration
	refusals map[int]bool
}

func newLag(service github.Service) *lag { return &lag{service: service, refusals: map[int]bool{}} }

func (l *lag) measure(ctx context.Context, t *trial, token string) error {
	var status int
	delay, err := t.await(ctx, func() (accepted bool, err error) {
		if status, err = t.repo.Trial().TryToken(ctx, l.service, token); err == nil && status != http.StatusOK {
			l.refusals[status] = true
		}
		return status == http.StatusOK, err
	})
	if errors.Is(err, errLate) {
		return fmt.Errorf("%s still answers %d to a new token %s", l.service, status, after(delay))
	}
	if delay > 0 {
		l.late, l.longest = l.late+1, max(l.longest, delay)
	}
	return err
}

func (l *lag) String() string {
	if l.late == 0 {
		return fmt.Sprintf("%s took each at once", l.service)
	}
	return fmt.Sprintf("%s first answered %d with %v, and took the slowest %s", l.service, l.late, slices.Sorted(maps.Keys(l.refusals)), after(l.longest))
}

// tryNewTokens assumes that a new token works within the time that the service waits for it.
func tryNewTokens(ctx context.Context, t *trial) error {
	rest, git := newLag(github.REST), newLag(github.Git)
	minted := 0
	for began := time.Now(); minted < t.pace.Tokens && time.Since(began) < t.pace.Timeout; minted++ {
		err := withToken(ctx, t, readScope(t), func(token string) error {
			var both sync.WaitGroup
			var restErr, gitErr error
			both.Go(func() { restErr = rest.measure(ctx, t, token) })
			both.Go(func() { gitErr = git.measure(ctx, t, token) })
			both.Wait()
			return errors.Join(restErr, gitErr)
		})
		if err != nil {
			return err
		}
	}
	t.log.holds("new tokens", "of %d, %s; %s", minted, rest, git)
	return nil
}

// tryRevocation assumes that a revoked token stops working.
func tryRevocation(ctx context.Context, t *trial) error {
	var revoked string
	if err := withToken(ctx, t, readScope(t), func(token string) error {
		revoked = token
		return errors.Join(newLag(github.REST).measure(ctx, t, token), newLag(github.Git).measure(ctx, t, token))
	}); err != nil {
		return err
	}
	var answers []string
	for _, service := range []github.Service{github.REST, github.Git} {
		var status int
		delay, err := t.await(ctx, func() (refused bool, err error) {
			status, err = t.repo.Trial().TryToken(ctx, service, revoked)
			return status == http.StatusUnauthorized || service == github.Git && status == http.StatusNotFound, err
		})
		if errors.Is(err, errLate) {
			return fmt.Errorf("%s still answers %d to a revoked token %s", service, status, after(delay))
		} else if err != nil {
			return err
		}
		answers = append(answers, fmt.Sprintf("%d from %s %s", status, service, after(delay)))
	}
	t.log.holds("revocation", "a revoked token gets %s", strings.Join(answers, ", and "))
	return nil
}

// tryScopes assumes a 422, and no token, for a repository or a permission that the installation lacks.
func tryScopes(ctx context.Context, t *trial) error {
	mint := func(scope tokens.Scope) error { return withToken(ctx, t, scope, func(string) error { return nil }) }
	absent := readScope(t)
	absent.RepoID, absent.RepoName = 0, strings.ReplaceAll(t.name, "/", "-")
	if err := mint(absent); !errors.Is(err, tokens.ErrNoRepository) {
		return unexpected(t, "a token for a missing repository", err)
	}
	others := []tokens.Permission{"pages", "deployments", "environments"}
	i := slices.IndexFunc(others, func(p tokens.Permission) bool { return !t.installation.Permissions.Allows(p, tokens.Read) })
	if i < 0 {
		t.log.differs("token scope", "a missing repository gets a 422; the App has too many permissions to try a missing one")
		return nil
	}
	wider := readScope(t)
	wider.Permissions[others[i]] = tokens.Read
	err := mint(wider)
	if _, missing := errors.AsType[*tokens.MissingPermissionsError](err); !missing {
		return unexpected(t, "a token with a missing permission", err)
	}
	t.log.holds("token scope", "a missing repository and a missing permission each get a 422")
	return nil
}

// unexpected is for a request that should have got a 422.
func unexpected(t *trial, what string, err error) error {
	if github.RateLimited(err) {
		return err
	}
	return fmt.Errorf("%s should get a 422, and got: %s", what, t.log.quote(err))
}
