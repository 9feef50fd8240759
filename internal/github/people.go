package github

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// People is access to who acts in a repository, the App's bot included.
type People struct{ repo *Repo }

// People returns that part of the repository.
func (r *Repo) People() People { return People{r} }

// Level returns a person's access: "admin", "write", "read" or "none".
func (p People) Level(ctx context.Context, login string) (string, error) {
	level, _, err := p.repo.api.Repositories.GetPermissionLevel(ctx, p.repo.Owner, p.repo.Name, login)
	if err = apiError(err); Gone(err) {
		return "none", nil
	}
	if err != nil {
		return "", fmt.Errorf("look up the access of %s: %w", login, err)
	}
	return level.GetPermission(), nil
}

// maxMemberLookups bounds the requests that a crowded conversation can cause.
const maxMemberLookups = 50

// members remembers who has been looked up, for the length of a [Repo].
type members struct {
	mu    sync.Mutex
	known map[string]bool
}

// Association returns an author's association with the repository, given the one that GitHub reported.
// GitHub reports a member of the organisation as an outsider unless the membership is public, so anybody
// who may triage or write is a "MEMBER" too. If that cannot be found out, the reported one stands.
func (p People) Association(ctx context.Context, login, reported string) string {
	if reported == "OWNER" || reported == "MEMBER" || reported == "COLLABORATOR" || login == "" || strings.HasSuffix(login, "[bot]") {
		return reported
	}
	m := p.repo.members
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.known[login]; !known && len(m.known) < maxMemberLookups {
		level, _, err := p.repo.api.Repositories.GetPermissionLevel(ctx, p.repo.Owner, p.repo.Name, login)
		if err == nil || Gone(apiError(err)) {
			m.known[login] = level.GetPermission() == "admin" || level.GetPermission() == "write" || level.GetRoleName() == "triage"
		}
	}
	if m.known[login] {
		return "MEMBER"
	}
	return reported
}

// BotLogin returns the login of the App's bot.
func (p People) BotLogin(ctx context.Context) (string, error) {
	return cached(&p.repo.client.mu, &p.repo.client.login, func() (string, error) {
		slug, err := p.repo.client.app.Slug(ctx)
		return slug + "[bot]", err
	})
}

// Identity is the name and address under which GitHub credits a commit to the App's bot.
type Identity struct {
	Name, Email string
}

// BotIdentity returns the bot's git identity.
func (p People) BotIdentity(ctx context.Context) (Identity, error) {
	login, err := p.BotLogin(ctx)
	if err != nil {
		return Identity{}, err
	}
	// The address holds the id of the bot's user, which is not the App's id.
	id, err := cached(&p.repo.client.mu, &p.repo.client.userID, func() (int64, error) {
		user, _, err := p.repo.api.Users.Get(ctx, login)
		return user.GetID(), apiError(err)
	})
	if err != nil {
		return Identity{}, fmt.Errorf("look up the App's bot: %w", err)
	}
	return Identity{Name: login, Email: fmt.Sprintf("%d+%s@users.noreply.%s", id, login, p.repo.client.webURL.Hostname())}, nil
}

// cached returns *kept, filling it from fetch if it is zero. The lock is not held during fetch.
func cached[T comparable](mu *sync.Mutex, kept *T, fetch func() (T, error)) (T, error) {
	mu.Lock()
	value := *kept
	mu.Unlock()
	var zero T
	if value != zero {
		return value, nil
	}
	value, err := fetch()
	if err != nil {
		return zero, err
	}
	mu.Lock()
	defer mu.Unlock()
	*kept = value
	return value, nil
}
