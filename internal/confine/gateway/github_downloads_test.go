package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// siteWorld is a session on acme/app at a GitHub that redirects to its query's "to", and otherwise echoes.
func siteWorld(t *testing.T, web, api string, allow ...string) *world {
	s := setup{Config: Config{Secrets: secret.NewSet(), SpoolDir: t.TempDir(), GitHub: &GitHub{URL: web, APIURL: api, Repo: "acme/app", Token: fixed("made-up-token")}}}
	s.rules.Allow = allow
	s.site = func(w http.ResponseWriter, r *http.Request) {
		switch to := r.URL.Query().Get("to"); {
		case to != "":
			w.Header().Set("Location", to)
			w.WriteHeader(http.StatusMultipleChoices) // which no client follows
		case strings.HasSuffix(r.URL.Path, "/objects/batch"):
			fmt.Fprint(w, `{"objects": [{"actions": {"download": {"href": "https://media-eu.acme.ghe.com/large?sig=1", "header": {"Authorization": "Ticket 1"}}}}]}`)
		default:
			fmt.Fprintf(w, "token: %t", strings.HasSuffix(r.Header.Get("Authorization"), "made-up-token"))
		}
	}
	return newWorld(t, s)
}

func TestOnlyTheDownloadsThatGitHubNamesAreAllowed(t *testing.T) {
	t.Parallel()
	const (
		large, log, listed = "https://media-eu.acme.ghe.com/large?sig=1", "https://logs.blob.core.windows.net/1", "https://ours.blob.core.windows.net/1"
		redirect           = "https://api.acme.ghe.com/repos/acme/app/actions/jobs/1/logs?to="
	)
	w := siteWorld(t, "https://acme.ghe.com", "https://api.acme.ghe.com", "ours.blob.core.windows.net")
	refused := func(a answer) { t.Helper(); a.wantRefused("default-deny", "network.allow") }

	refused(w.tunnel("media-eu.acme.ghe.com:443"))
	w.do("POST", "https://acme.ghe.com/acme/app.git/info/lfs/objects/batch", `{"operation": "download"}`).wantOK("large?sig=1")
	w.get(large, "Authorization: Ticket 1").wantOK("token: false")
	refused(w.get(large, "Authorization: Ticket of a stranger"))
	refused(w.get(large+"&data=secret", "Authorization: Ticket 1"))
	refused(w.do("PUT", large, "data", "Authorization: Ticket 1"))
	refused(w.do("GET", large, "data", "Authorization: Ticket 1"))

	w.get("https://acme.ghe.com/login?to=" + log)
	refused(w.tunnel("logs.blob.core.windows.net:443"))
	w.get(redirect + log)
	w.get(log).wantOK("token: false")
	refused(w.get(log + "2"))
	w.get(redirect + "https://stranger.example/1")
	refused(w.tunnel("stranger.example:443"))

	w.get(redirect + listed)
	w.do("PUT", listed+"2", "data").wantOK("token: false")
}

func TestRawFilesGetTheTokenOnAServerWithoutSubdomains(t *testing.T) {
	t.Parallel()
	server := siteWorld(t, "https://github.corp.example", "https://github.corp.example/api/v3")
	for path, token := range map[string]bool{
		"/raw/acme/app/main/README": true, "/codeload/acme/app/zip/main": true, "/_codeload/acme/app/zip/main": true,
		"/raw/acme/other/main/README": false, "/acme/app/settings": false,
	} {
		server.get("https://github.corp.example" + path).wantOK(fmt.Sprint("token: ", token))
	}
	// On github.com that would be a repository of the account "raw".
	siteWorld(t, "https://github.com", "https://api.github.com").get("https://github.com/raw/acme/app/main/README").wantOK("token: false")
}
