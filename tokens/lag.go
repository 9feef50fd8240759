package tokens

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
)

const (
	// defaultLag covers the tries that GitHub's support recommends, after 3, 10 and 30 seconds.
	defaultLag = 45 * time.Second
	// Most tokens are known within a moment, so the pauses start short.
	firstPause, longestPause = 25 * time.Millisecond, 3 * time.Second
)

var noAccess = regexp.MustCompile(`(?i)not accessible by integration|not granted|denied to`)

// MayBeLag reports whether a refusal is one that GitHub also gives to a token that is too new for it.
func MayBeLag(status int, message string) bool {
	return status == http.StatusUnauthorized || status == http.StatusNotFound || status == http.StatusForbidden && noAccess.MatchString(message)
}

// Await is for a request that was refused in such a way. If the token is new enough for that to pass, it
// pauses and reports true, and the request should be sent again with the same token. Tries count from zero.
func (l *Lease) Await(ctx context.Context, value string, try int) bool {
	return l.app.await(ctx, l.find(value), try)
}

func (a *App) await(ctx context.Context, t token, try int) bool {
	if a.now().Sub(t.minted) >= a.lag {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(firstPause<<min(try, 10), longestPause)):
		return true
	}
}

// MarkKnown records that GitHub's API has shown the token its repository.
func (l *Lease) MarkKnown(value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.index(value) + 1 { // Older tokens have had longer to arrive.
		l.minted[i].known = true
	}
}

// Known reports whether it has, so that a refusal is about the request and not about the token.
func (l *Lease) Known(value string) bool { return l.find(value).known }

func (l *Lease) index(value string) int {
	return slices.IndexFunc(l.minted, func(t token) bool { return t.Value == value })
}

// find returns the zero token, which is old and unknown, for one that has been revoked.
func (l *Lease) find(value string) token {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := l.index(value); i >= 0 {
		return l.minted[i]
	}
	return token{}
}

// revoke ends a token. GitHub answers 401 both to one that has ended and to one that it does not know
// yet, which would come alive later. So a new token that gets that answer is waited for.
func (a *App) revoke(ctx context.Context, installation int64, t token) error {
	api := a.client(a.transport).WithAuthToken(t.Value)
	if _, err := api.Apps.RevokeInstallationToken(ctx); status(err) != http.StatusUnauthorized && status(err) != http.StatusNotFound {
		return err
	} else if t.known && status(err) == http.StatusUnauthorized {
		return nil
	}
	for try := 0; !t.known && a.now().Sub(t.minted) < a.lag; try++ {
		_, _, err := api.Apps.ListRepos(ctx, nil)
		if status(err) != http.StatusUnauthorized && status(err) != http.StatusNotFound {
			break
		}
		if try == 0 && a.uninstalled(ctx, installation) {
			return nil // Its tokens have ended with it.
		}
		if !a.await(ctx, t, try) && ctx.Err() != nil {
			return fmt.Errorf("GitHub does not know it yet: %w", ctx.Err())
		}
	}
	if _, err := api.Apps.RevokeInstallationToken(ctx); status(err) != http.StatusUnauthorized {
		return err
	}
	return nil
}

func (a *App) uninstalled(ctx context.Context, installation int64) bool {
	_, err := a.Grant(ctx, installation)
	return errors.Is(err, ErrNoInstallation)
}
