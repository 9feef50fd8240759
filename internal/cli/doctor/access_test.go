package doctor

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/github"
)

func TestEachInstallationIsTriedWithATokenAndGit(t *testing.T) {
	t.Parallel()
	hub := hubtest.New(t)
	hub.SetLag(fakehub.UsualLag())
	hub.CreateRepo("acme/site", fakehub.Files{"a": ""}).MakePublic()
	for _, name := range []string{"acme/app", "api/app", "git/app"} {
		hub.CreateRepo(name, fakehub.Files{"a": ""})
	}
	minting := fmt.Sprintf("/%d/access_tokens$", hub.CreateRepo("mint/app", fakehub.Files{"a": ""}).InstallationID())
	for _, path := range []string{minting, "/repos/api/app$", "^/git/app.git/"} {
		hub.Inject(fakehub.Fault{Path: path, Status: http.StatusForbidden})
	}
	key, err := os.ReadFile(hub.KeyFile())
	if err != nil {
		t.Fatal(err)
	}
	client, err := github.New(github.Config{URL: hub.URL(), APIURL: hub.APIURL(), CAFile: hub.CAFile(), AppID: fakehub.AppID, PrivateKey: key})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	found := fmt.Sprint(checkInstallations(t.Context(), client, github.Registration{}, config.GitHub{Owners: []string{"acme", "api", "git", "mint"}}))
	for _, want := range []string{
		"access ok a new token reads acme/app", "access fail a token for api cannot", "access fail git cannot read git/app",
		"access fail a token for mint cannot be made or used: mint a token: GitHub refuses this machine", "IP allow list",
	} {
		if !strings.Contains(found, want) {
			t.Errorf("%q is missing from %s", want, found)
		}
	}
	for _, token := range hub.Tokens() {
		if !token.Revoked || len(token.Repos) > 1 && len(token.Permissions) > 1 {
			t.Errorf("a token for %v with %v, revoked: %t", token.Repos, token.Permissions, token.Revoked)
		}
	}
}

func TestSigningKeyIsTried(t *testing.T) {
	t.Parallel()
	for passphrase, want := range map[string]Status{"": OK, "made-up": Fail} {
		key := filepath.Join(t.TempDir(), "key")
		if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", key).CombinedOutput(); err != nil {
			t.Fatal(err, string(out))
		}
		if found := checkSigning(t.Context(), config.Signing{SSHKeyFile: key}); len(found) != 1 || found[0].Status != want {
			t.Errorf("with the passphrase %q: %v", passphrase, found)
		}
	}
}
