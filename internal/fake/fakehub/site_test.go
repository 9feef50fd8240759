package fakehub_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

const callback = "http://127.0.0.1:1/back" // nothing follows a redirect to it

// browse gets a page of the web site, or posts a form to it.
func (f *fixture) browse(path string, form url.Values) string {
	f.t.Helper()
	method := http.MethodPost
	if form == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(f.t.Context(), method, f.hub.URL()+path, strings.NewReader(form.Encode()))
	f.ok(err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return f.do(req)
}

// parameter finds a parameter in a redirect or in a form.
func (f *fixture) parameter(answer, name string) string {
	f.t.Helper()
	match := regexp.MustCompile(`\b` + name + `=(\w+)`).FindStringSubmatch(answer)
	if match == nil {
		f.t.Fatalf("no %s in\n%s", name, answer)
	}
	return match[1]
}

func manifest(extra string) url.Values {
	return url.Values{"manifest": {`{"name":"Ours","url":"https://example.com","redirect_url":"` + callback + `",
		"hook_attributes":{"url":"https://example.com/webhook","active":false},
		"default_permissions":{"issues":"write"},"default_events":["issues"]` + extra + `}`}}
}

func (f *fixture) register(page, extra string) (conversion string) {
	f.t.Helper()
	form := manifest(extra)
	form.Set("confirm", "yes")
	answer := f.browse(page+"?state=s1", form)
	contains(f.t, "the confirmation", answer, "302", callback+"?code=", "state=s1")
	return "POST /app-manifests/" + f.parameter(answer, "code") + "/conversions"
}

func TestManifestFlow(t *testing.T) {
	f := setUp(t)
	f.hub.CreateUninstalled("ours/tool", nil)
	f.hub.CreateUninstalled("theirs/tool", nil)
	const page, install = "/organizations/ours/settings/apps/new", "/github-apps/paddock/installations/new"
	contains(t, "the first page", f.browse(page, manifest("")), "Create GitHub App Ours for ours", `name="manifest"`, `name="confirm"`)
	equal(t, "the name before confirming", f.hub.App().Name, "Paddock")

	conversion := f.register(page, `,"setup_url":"`+callback+`"`)
	pem, err := os.ReadFile(f.hub.KeyFile())
	f.ok(err)
	f.expect("", conversion, "", "201", strings.Fields(string(pem))[5], f.hub.WebhookSecret(), f.hub.ClientSecret(), `"login":"ours"`)
	f.expect("", conversion, "", "404 Not Found")
	f.expect(f.sign(f.appKey(), nil), "GET /app", "", `"permissions":{"issues":"write","metadata":"read"}`, `"events":["issues"]`)

	contains(t, "the install page", f.browse(install, nil), "Install on ours")
	contains(t, "another's account", f.browse(install, url.Values{"owner": {"theirs"}}), "422", "private App")
	contains(t, "its own account", f.browse(install, url.Values{"owner": {"ours"}}), "302", callback+"?installation_id=")
	equal(t, "deliveries", f.kinds(), []string{"installation.created"})

	conversion = f.register("/settings/apps/new", "")
	equal(t, "a personal App's owner", f.hub.App().Owner, "operator")
	f.hub.Advance(time.Hour)
	f.expect("", conversion, "", "404 Not Found")
}

func TestBadManifests(t *testing.T) {
	f := setUp(t)
	for extra, reason := range map[string]string{
		`,"url":""`:                                 "supplied",
		`,"redirect_url":"/back"`:                   "redirect_url",
		`,"hook_attributes":{"url":""}`:             "Hook url",
		`,"name":"` + strings.Repeat("x", 35) + `"`: "34 characters",
		`,"callback_urls":["back"]`:                 "callback URLs",
		`,"default_permissions":{"issue":"write"}`:  "issue: write is not in the list",
		`,"default_events":["pull_request"]`:        "not supported by permissions: pull_request",
		`,"default_events":["installation"]`:        "not supported by permissions: installation",
		`,`:                                         "not a JSON object",
	} {
		contains(t, extra, f.browse("/settings/apps/new", manifest(extra)), "422", reason)
	}
	contains(t, "a person as an organisation", f.browse("/organizations/alice/settings/apps/new", manifest("")), "404 Not Found")
}

const authorizePage = "/login/oauth/authorize?state=s1&client_id=" + fakehub.ClientID

// consent has login sign in, and returns the form that exchanges the code.
func (f *fixture) consent(login, query string) url.Values {
	f.t.Helper()
	f.hub.EditApp(func(app *fakehub.App) { app.CallbackURLs = []string{callback} })
	answer := f.browse(authorizePage+query, url.Values{"login": {login}})
	contains(f.t, "the consent", answer, "302", callback+"?code=", "state=s1")
	return url.Values{"client_id": {fakehub.ClientID}, "client_secret": {f.hub.ClientSecret()}, "code": {f.parameter(answer, "code")}}
}

func (f *fixture) exchange(form url.Values) string {
	return f.browse("/login/oauth/access_token", form)
}

func TestSignIn(t *testing.T) {
	f := setUp(t)
	sum := sha256.Sum256([]byte("verifier"))
	challenge := "&code_challenge_method=S256&code_challenge=" + base64.RawURLEncoding.EncodeToString(sum[:])
	for _, tc := range []struct{ name, value, want string }{
		{"code_verifier", "verifier", "access_token=ghu_"},
		{"code_verifier", "guess", "error=bad_verification_code"},
		{"client_secret", "guess", "error=incorrect_client_credentials"},
		{"redirect_uri", callback + "/else", "error=redirect_uri_mismatch"},
	} {
		form := f.consent("alice", challenge)
		form.Set("code_verifier", "verifier")
		form.Set(tc.name, tc.value)
		contains(t, tc.name+"="+tc.value, f.exchange(form), "200 OK", tc.want)
	}
	used, late := f.consent("alice", ""), f.consent("alice", "")
	contains(t, "a code", f.exchange(used), "access_token=")
	contains(t, "the code again", f.exchange(used), "bad_verification_code")
	f.hub.Advance(10 * time.Minute)
	contains(t, "an old code", f.exchange(late), "bad_verification_code")

	contains(t, "the page", f.browse(authorizePage, nil), "Sign in as alice")
	contains(t, "cancelling", f.browse(authorizePage, url.Values{"cancel": {"yes"}}), "error=access_denied")
	contains(t, "another callback", f.browse(authorizePage+"&redirect_uri="+callback+"/else", nil), "400", "not associated")
}

func TestAPersonsTokenReadsWhatBothCan(t *testing.T) {
	f := setUp(t)
	f.hub.CreateRepo("acme/secret", nil)
	f.hub.CreateUninstalled("acme/elsewhere", nil).AddUser("alice", fakehub.Admin)
	f.hub.AddPerson("bob")
	alice := f.parameter(f.exchange(f.consent("alice", "")), "access_token")
	bob := f.parameter(f.exchange(f.consent("bob", "")), "access_token")
	repos := fmt.Sprintf("GET /user/installations/%d/repositories", f.repo.InstallationID())

	f.expect(alice, "GET /user", "", `"login":"alice"`)
	f.expect(f.token, "GET /user", "", "403", "not accessible")
	f.expect(alice, "GET /installation/repositories", "", "403", "not accessible")
	f.expect(alice, "GET "+repoPath, "", `"push":true`, `"maintain":false`)
	f.expect(alice, "GET "+repoPath+"/issues/1", "", "200 OK")
	f.expect(alice, "GET /repos/acme/secret", "", "404 Not Found")
	f.expect(alice, "GET /repos/acme/elsewhere", "", "404 Not Found")
	f.expect(alice, "GET /user/installations", "", `"total_count":1`)
	f.expect(alice, repos, "", `"total_count":1`, `"push":true`)
	f.expect(bob, "GET "+repoPath, "", "404 Not Found")
	f.expect(bob, "GET /user/installations", "", `"total_count":0`)
	f.expect(bob, repos, "", "404 Not Found")

	f.repo.AddUser("alice", fakehub.Read)
	f.expect(alice, "GET "+repoPath, "", `"push":false`, `"pull":true`)
	f.hub.SignOut("alice")
	f.expect(alice, "GET /user", "", "401", "Bad credentials")
	f.expect(bob, "GET /user", "", "200 OK")
	f.hub.Advance(8 * time.Hour)
	f.expect(bob, "GET /user", "", "401", "Bad credentials")
}

func TestPages(t *testing.T) {
	f := setUp(t)
	f.expect(f.token, "POST "+repoPath+"/check-runs", `{"name":"fix","head_sha":"`+f.repo.Head("topic")+`","conclusion":"success",
		"output":{"title":"Done","summary":"|a|\n|-|\n|b|","text":"<details><summary>More</summary></details>"}}`, "201")
	check := strings.TrimPrefix(f.repo.CheckURL(f.repo.Checks()[0].ID), f.hub.URL())
	f.repo.Comment("bob", 1, "See [it]("+f.hub.URL()+check+") <!-- marker --><script>x()</script> <a href='javascript:x()' onclick=x()>`<b>`</a>")
	f.repo.Review("bob", 2, "COMMENT", "Fine", fakehub.ReviewComment{Path: "README.md", Line: 3, Body: "Why?"})

	contains(t, "the repository", f.browse("/acme/widgets", nil), `<a href="/acme/widgets/pull/2">#2 A line`)
	contains(t, "the issue", f.browse("/acme/widgets/issues/1", nil), "It breaks.", `See <a href="`+check+`">it</a> x() <a><code>&lt;b&gt;</code></a>`)
	contains(t, "the pull request", f.browse("/acme/widgets/pull/2", nil), "Check fix: success", "bob on README.md:3", `"added">&#43;three`)
	contains(t, "the check run", f.browse(check, nil), `<td data-label="a">b</td>`, "<summary>More</summary>")
	contains(t, "no such issue", f.browse("/acme/widgets/issues/9", nil), "404 Not Found")
}
