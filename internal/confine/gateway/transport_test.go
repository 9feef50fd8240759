package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestTheServicesOwnRequestsAreHeldLikeTheSandboxs(t *testing.T) {
	t.Parallel()
	s := setup{Config: withKey("api.test"), rules: policy.Rules{Deny: []string{"b.test"}}}
	s.GitHub = &GitHub{URL: "https://github.com", APIURL: "https://api.github.com", Repo: "acme/app", Token: fixed("ghs_made-up-token")}
	s.site = func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte("got " + r.Header.Get("X-Api-Key")))
	}
	w := newWorld(t, s)
	get := func(url string) (answer, error) {
		req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
		req.Header.Set("X-Api-Key", w.placeholder("KEY"))
		resp, err := w.gateway.Transport(policy.Grant{Rule: "mcp: docs"}).RoundTrip(req)
		if err != nil {
			return answer{}, err
		}
		return w.read(url, resp), nil
	}
	must(get("https://api.test")).wantOK("got [redacted]")
	must(get("https://a.test")).wantOK("got " + w.placeholder("KEY"))
	w.tunnel("a.test:443").wantRefused(policy.DefaultDeny, "not allowed")
	for url, reason := range map[string]string{"https://b.test": "network.deny", "https://api.github.com": "only through its guard"} {
		if _, err := get(url); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want a refusal with %q", url, err, reason)
		}
	}
}
