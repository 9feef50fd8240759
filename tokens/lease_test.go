package tokens_test

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/tokens"
)

// newApp returns an App on a hub that has two repositories, and a scope on the first.
func newApp(t *testing.T) (*fakehub.Hub, *tokens.App, tokens.Scope) {
	t.Helper()
	t.Parallel()
	hub := hubtest.New(t)
	repo := hub.CreateRepo("acme/widgets", fakehub.Files{"f": "x"})
	hub.CreateRepo("acme/other", fakehub.Files{"f": "x"})
	key, err := os.ReadFile(hub.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	app, err := tokens.NewApp(tokens.Config{AppID: fakehub.AppID, PrivateKey: key, APIURL: hub.APIURL(), Transport: hub.Client().Transport})
	if err != nil {
		t.Fatal(err)
	}
	return hub, app, tokens.Scope{
		Installation: repo.InstallationID(), RepoID: repo.ID(), Permissions: tokens.Permissions{tokens.Contents: tokens.Read},
	}
}

func mustToken(t *testing.T, lease *tokens.Lease) string {
	t.Helper()
	token, err := lease.Token(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestTokenNamesOneRepositoryAndItsPermissions(t *testing.T) {
	hub, app, scope := newApp(t)
	lease := app.Lease(scope)
	if first, second := mustToken(t, lease), mustToken(t, lease); first != second {
		t.Error("a fresh token was replaced")
	}
	minted := hub.Tokens()[0]
	if !slices.Equal(minted.Repos, []string{"acme/widgets"}) || !maps.Equal(minted.Permissions, fakehub.Permissions{"contents": fakehub.Read}) {
		t.Errorf("the token covers %v with %v", minted.Repos, minted.Permissions)
	}
}

func TestScopeThatGitHubWouldReadAsEverythingIsRefused(t *testing.T) {
	hub, app, scope := newApp(t)
	for want, partial := range map[string]tokens.Scope{
		"must name its repository":  {Installation: scope.Installation, Permissions: scope.Permissions},
		"must name its permissions": {Installation: scope.Installation, RepoID: scope.RepoID},
	} {
		if _, err := app.Lease(partial).Token(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if minted := hub.Tokens(); len(minted) > 0 {
		t.Errorf("minted %v", minted)
	}
}

func TestLeaseRenewsAndThenRevokesEveryToken(t *testing.T) {
	hub, app, scope := newApp(t)
	hub.SetTokenLifetime(time.Minute)
	lease := app.Lease(scope)
	if first, second := mustToken(t, lease), mustToken(t, lease); first == second {
		t.Error("a token about to expire was handed out again")
	}

	hub.Inject(fakehub.Fault{Path: "/installation/token$", Times: 1, Status: http.StatusBadGateway})
	if err := lease.Revoke(t.Context()); err == nil {
		t.Error("a failed revocation was not reported")
	}
	if err := lease.Revoke(t.Context()); err != nil {
		t.Error(err)
	}
	if slices.ContainsFunc(hub.Tokens(), func(token fakehub.Token) bool { return !token.Revoked }) {
		t.Error("a token is still valid")
	}
	if _, err := lease.Token(t.Context()); !errors.Is(err, tokens.ErrRevoked) {
		t.Errorf("got %v, want ErrRevoked", err)
	}
}

func TestRefusalsAreToldApart(t *testing.T) {
	hub, app, scope := newApp(t)
	elsewhere := scope
	elsewhere.RepoID, elsewhere.RepoName = 0, "absent"
	if _, err := app.Lease(elsewhere).Token(t.Context()); !errors.Is(err, tokens.ErrNoRepository) {
		t.Errorf("got %v, want ErrNoRepository", err)
	}

	hub.Grant("acme", "issues", fakehub.Read)
	scope.Permissions[tokens.Issues] = tokens.Write
	_, err := app.Lease(scope).Token(t.Context())
	if missing, ok := errors.AsType[*tokens.MissingPermissionsError](err); !ok || missing.Missing.String() != "issues: write" || missing.SettingsURL == "" {
		t.Errorf("got %v, want issues: write and where to grant it", err)
	}

	hub.Suspend("acme", true)
	if _, err := app.Lease(scope).Token(t.Context()); !errors.Is(err, tokens.ErrNoInstallation) {
		t.Errorf("got %v, want ErrNoInstallation", err)
	}
}

func TestUnusableKeyIsExplained(t *testing.T) {
	t.Parallel()
	_, err := tokens.NewApp(tokens.Config{AppID: 1, PrivateKey: []byte("no key"), APIURL: "https://api.example", Transport: &http.Transport{}})
	if err == nil || !strings.Contains(err.Error(), "generate one") {
		t.Errorf("got %v, want the remedy", err)
	}
}
