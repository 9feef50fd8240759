package tokens

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/google/go-github/v66/github"
)

// renewalMargin is the least life that a token has left when it is handed out.
const renewalMargin = 5 * time.Minute

// ErrRevoked is what a [Lease] answers once it has been revoked.
var ErrRevoked = errors.New("the token has been revoked")

// Lease keeps a valid token for one [Scope] until it is revoked. It is safe for concurrent use.
type Lease struct {
	app   *App
	scope Scope

	mu sync.Mutex
	// minted holds the tokens not yet revoked, newest last. A replaced token stays valid, because a
	// request may still be using it.
	minted  []token
	revoked bool
}

// Lease returns a lease on scope. Nothing is minted until a token is asked for.
func (a *App) Lease(scope Scope) *Lease {
	scope.Permissions = maps.Clone(scope.Permissions)
	return &Lease{app: a, scope: scope}
}

// Token returns the current token, minting one if there is none or it is about to expire.
func (l *Lease) Token(ctx context.Context) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.revoked {
		return "", ErrRevoked
	}
	if n := len(l.minted); n > 0 && l.minted[n-1].ExpiresAt.Sub(l.app.now()) > renewalMargin {
		return l.minted[n-1].Value, nil
	}
	fresh, err := l.app.mint(ctx, l.scope)
	if err != nil {
		return "", fmt.Errorf("mint a token: %w", err)
	}
	l.minted = append(l.minted, fresh)
	return fresh.Value, nil
}

// Repository returns the repository as GitHub had it when it minted one of the lease's tokens, or nil if it did not say.
func (l *Lease) Repository(value string) *github.Repository {
	if repos := l.find(value).Repositories; len(repos) == 1 {
		return repos[0]
	}
	return nil
}

// Revoke ends the lease and every token that it minted. After an error it may be called again.
func (l *Lease) Revoke(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.revoked = true
	var live []token
	var failures []error
	for _, minted := range l.minted {
		if err := l.app.revoke(ctx, l.scope.Installation, minted); err != nil {
			live = append(live, minted)
			failures = append(failures, fmt.Errorf("revoke a token: %w", err))
		}
	}
	l.minted = live
	return errors.Join(failures...)
}
