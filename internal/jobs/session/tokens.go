package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// tokenTime is how long GitHub gets to mint or revoke a token, which goes on although the turn has been stopped.
const tokenTime = 15 * time.Second

// turnTokens are the tokens of one turn, each minted when it is first needed. It is safe for concurrent use.
type turnTokens struct {
	sealer *tokens.Sealer
	repo   string
	// leases is keyed by "owner/name": the session's own repository, and each of the role's read_repos.
	leases map[string]*github.AgentLease

	mu sync.Mutex
	// minted has the latest token of each repository that has had one.
	minted map[string]string
}

func newTurnTokens(gitHub *github.Client, s *record.Session, role roles.Role) *turnTokens {
	t := &turnTokens{sealer: gitHub.Sealer(), repo: s.Repo.FullName(), leases: map[string]*github.AgentLease{}, minted: map[string]string{}}
	t.leases[t.repo] = gitHub.AgentLease(t.repo, tokens.Scope{Installation: s.Installation, RepoID: s.Repo.ID, Permissions: role.Permissions}, s.Run.Needs.LFS)
	for _, repo := range role.ReadRepos {
		_, name, _ := strings.Cut(repo, "/")
		scope := tokens.Scope{Installation: s.Installation, RepoName: name, Permissions: tokens.Permissions{tokens.Contents: tokens.Read}}
		t.leases[repo] = gitHub.AgentLease(repo, scope, s.Run.Needs.LFS)
	}
	return t
}

// token returns a token that GitHub accepts already.
func (t *turnTokens) token(ctx context.Context, repo string) (string, error) {
	token, err := t.mint(ctx, repo)
	if err == nil {
		t.leases[repo].AwaitAccepted(ctx, token)
	}
	return token, err
}

// mintOwn mints the token for the session's repository, from an early lease unless that is nil.
func (t *turnTokens) mintOwn(ctx context.Context, early *tokens.Lease) error {
	if early != nil {
		t.leases[t.repo].Lease = early
	}
	_, err := t.mint(ctx, t.repo)
	return err
}

func mintToken(ctx context.Context, lease *tokens.Lease) (string, error) {
	// A cancelled request could still mint a token, which could then never be revoked.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), tokenTime)
	defer stop()
	return lease.Token(ctx)
}

func (t *turnTokens) mint(ctx context.Context, repo string) (string, error) {
	token, err := mintToken(ctx, t.leases[repo].Lease)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.minted[repo] = token
	}
	return token, err
}

// access describes the session's repositories to the runner.
func (t *turnTokens) access(s *record.Session, pacer gateway.Pacer) *runner.GitHub {
	access := &runner.GitHub{
		Repo: t.repo, Number: s.Subject.Number, Branch: s.Run.Checkout.Branch, BotName: s.Run.Bot.Name, BotEmail: s.Run.Bot.Email, Pacer: pacer,
		Token:     func(ctx context.Context) (string, error) { return t.token(ctx, t.repo) },
		ReadRepos: map[string]func(context.Context) (string, error){},
	}
	for repo := range t.leases {
		access.ReadRepos[repo] = func(ctx context.Context) (string, error) {
			token, err := t.token(ctx, repo)
			if err != nil {
				err = fmt.Errorf("read_repos: %s: %w", repo, err)
			}
			return token, err
		}
	}
	delete(access.ReadRepos, t.repo)
	return access
}

// sealed returns the tokens so far. A mode that has real tokens inside gets them all before its agent starts.
// Behind a gateway the agent sees none, so its work need not wait for their expiry if the App's key changes.
func (t *turnTokens) sealed(behindGateway bool) (sealed []tokens.Sealed) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, token := range t.minted {
		one := t.sealer.Seal(token)
		if behindGateway {
			one.Expires = time.Time{}
		}
		sealed = append(sealed, one)
	}
	return sealed
}

func (t *turnTokens) mintedOwn() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.minted[t.repo] != ""
}

func (t *turnTokens) revoke(ctx context.Context) (result record.TokensRevoked) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, repo := range slices.Sorted(maps.Keys(t.minted)) {
		if repo != t.repo {
			result.ReadRepos = append(result.ReadRepos, repo)
		}
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), tokenTime)
		if err := t.leases[repo].Revoke(ctx); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the session's token stays valid until it expires")
		} else {
			result.Revoked++
		}
		stop()
	}
	return result
}

// errStoreUnreachable refuses a write to GitHub. An agent goes on while the store is unreachable, but
// once its lease may have expired another worker may have restarted the session, and only one may write.
var errStoreUnreachable = errors.New("writes to GitHub wait while Paddock's store is away")

// fencedPacer makes the gateway delay an agent's own writes in the same way.
type fencedPacer struct {
	*github.Pacer
	lease *store.Lease
}

func (p fencedPacer) Reserve(ctx context.Context, write bool) (time.Duration, error) {
	if write && !p.lease.Current() {
		return time.Minute, nil
	}
	return p.Pacer.Reserve(ctx, write)
}
