package fakehub_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func (f *fixture) appKey() *rsa.PrivateKey {
	f.t.Helper()
	pem, err := os.ReadFile(f.hub.KeyFile())
	f.ok(err)
	key, err := jwt.ParseRSAPrivateKeyFromPEM(pem)
	f.ok(err)
	return key
}

// sign returns a JWT whose claims are valid except for changes.
func (f *fixture) sign(key *rsa.PrivateKey, changes jwt.MapClaims) string {
	f.t.Helper()
	claims := jwt.MapClaims{"iss": fmt.Sprint(fakehub.AppID), "iat": in(-time.Minute), "exp": in(9 * time.Minute)}
	maps.Copy(claims, changes)
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	f.ok(err)
	return signed
}

func in(d time.Duration) int64 { return time.Now().Add(d).Unix() }

func TestJWT(t *testing.T) {
	f := setUp(t)
	key := f.appKey()
	otherKey, err := rsa.GenerateKey(rand.Reader, 2048)
	f.ok(err)
	for want, token := range map[string]string{
		`"slug":"paddock"`:      f.sign(key, nil),
		"200 OK":                f.sign(key, jwt.MapClaims{"iss": fakehub.AppID}),
		"could not be decoded":  f.sign(otherKey, nil),
		"401 Unauthorized":      f.token,
		"is not this App's id":  f.sign(key, jwt.MapClaims{"iss": "1"}),
		"time in the past":      f.sign(key, jwt.MapClaims{"iat": in(time.Hour)}),
		"time in the future":    f.sign(key, jwt.MapClaims{"exp": in(-time.Second)}),
		"too far in the future": f.sign(key, jwt.MapClaims{"exp": in(time.Hour)}),
	} {
		f.expect(token, "GET /app", "", want)
	}
	f.expect(f.sign(key, nil), "GET "+repoPath, "", "401", "Bad credentials")
}

func TestMint(t *testing.T) {
	f := setUp(t)
	f.hub.CreateRepo("acme/other", nil)
	f.hub.CreateRepo("rival/secret", nil)
	app := f.sign(f.appKey(), nil)
	installation := fmt.Sprintf("/app/installations/%d", f.repo.InstallationID())
	mint := "POST " + installation + "/access_tokens"

	f.expect(app, mint, `{"repositories":["Widgets"],"permissions":{"contents":"read"}}`, "201")
	narrow := f.hub.Tokens()[1]
	equal(t, "repositories", narrow.Repos, []string{"acme/widgets"})
	equal(t, "permissions", narrow.Permissions, fakehub.Permissions{"contents": fakehub.Read})
	f.expect(narrow.Value, "GET /installation/repositories", "", `"total_count":1`)
	f.expect(narrow.Value, "GET /repos/acme/other", "", "404")

	f.expect(app, mint, `{}`, "201")
	wide := f.hub.Tokens()[2]
	equal(t, "repositories when none is named", wide.Repos, []string{"acme/widgets", "acme/other"})
	equal(t, "checks when no permission is named", wide.Permissions["checks"], fakehub.Write)

	f.expect(app, mint, `{"repositories":["widgets","secret"]}`, "422", "not accessible to the parent installation")
	f.expect(app, mint, `{"repository_ids":[`+strings.Repeat("1,", 500)+`1]}`, "422", "No more than 500")
	f.expect(app, mint, `{"permissions":{"workflows":"write"}}`, "422", "not granted")
	f.hub.Grant(owner, "workflows", fakehub.Write)
	f.expect(app, mint, `{"permissions":{"workflows":"write"}}`, "201")
	f.expect(app, "GET "+installation, "", `"workflows":"write"`, `"suspended_at":null`)
	f.expect(app, "POST /app/installations/1/access_tokens", `{}`, "404")

	f.hub.Suspend(owner, true)
	f.expect(app, mint, `{}`, "403", "suspended")
	f.expect(wide.Value, "GET "+repoPath, "", "403", "suspended")
	f.expect(app, "GET "+installation, "", `"suspended_at":"`)
	f.hub.Suspend(owner, false)
	f.expect(wide.Value, "GET "+repoPath, "", "200")

	f.repo.Uninstall()
	f.expect(wide.Value, "GET "+repoPath, "", "404")
	f.expect(app, mint, `{"repositories":["widgets"]}`, "422")
}

func TestTokensExpireAndAreRevoked(t *testing.T) {
	f := setUp(t)
	f.hub.SetTokenLifetime(3 * time.Hour)
	lasting := f.repo.Token(nil)
	f.hub.Advance(50 * time.Minute)
	f.expect(f.token, "GET "+repoPath, "", "200")
	f.hub.Advance(10 * time.Minute)
	f.expect(f.token, "GET "+repoPath, "", "401", "Bad credentials")

	f.expect(lasting, "DELETE /installation/token", "", "204")
	f.expect(lasting, "GET "+repoPath, "", "401", "Bad credentials")
	equal(t, "revoked", f.hub.Tokens()[1].Revoked, true)
	f.expect("", "DELETE /installation/token", "", "401", "Requires authentication")
}

func TestEachOperationNeedsItsPermission(t *testing.T) {
	f := setUp(t)
	sha := f.repo.Head("topic")
	onIssue, onPull := f.repo.Comment("alice", 1, "a"), f.repo.Comment("alice", 2, "b")
	run, _, err := f.api.Checks.CreateCheckRun(t.Context(), owner, name, github.CreateCheckRunOptions{Name: "c", HeadSHA: sha})
	f.ok(err)
	for _, tc := range []struct{ permission, request, body string }{
		{"contents", "GET /contents/README.md", ""},
		{"contents", "GET /branches/main", ""},
		{"contents", "GET /compare/main...topic", ""},
		{"issues", "GET /issues/1", ""},
		{"issues", "GET /issues/1/comments", ""},
		{"issues", "GET /issues/1/labels", ""},
		{"issues", fmt.Sprint("GET /issues/comments/", onIssue), ""},
		{"issues", "GET /issues", ""},
		{"issues", "POST /issues", `{"title":"x"}`},
		{"issues", "POST /labels", `{"name":"y"}`},
		{"issues", "POST /issues/1/comments", `{"body":"x"}`},
		{"issues", fmt.Sprint("PATCH /issues/comments/", onIssue), `{"body":"x"}`},
		{"issues", "POST /issues/1/labels", `{"labels":["x"]}`},
		{"issues", "DELETE /issues/1/labels/x", ""},
		{"pull_requests", "GET /issues/2", ""},
		{"pull_requests", "POST /issues/2/comments", `{"body":"x"}`},
		{"pull_requests", fmt.Sprint("PATCH /issues/comments/", onPull), `{"body":"x"}`},
		{"pull_requests", "POST /issues/2/labels", `{"labels":["x"]}`},
		{"pull_requests", "DELETE /issues/2/labels/x", ""},
		{"pull_requests", "GET /pulls", ""},
		{"pull_requests", "GET /pulls/2", ""},
		{"pull_requests", "GET /pulls/2/files", ""},
		{"pull_requests", "GET /commits/" + sha + "/pulls", ""},
		{"pull_requests", "PATCH /pulls/2", `{"title":"x"}`},
		{"pull_requests", "POST /pulls/2/reviews", `{"event":"APPROVE"}`},
		{"pull_requests", "GET /pulls/2/reviews", ""},
		{"checks", "POST /check-runs", `{"name":"x","head_sha":"` + sha + `"}`},
		{"checks", fmt.Sprint("GET /check-runs/", run.GetID()), ""},
		{"checks", fmt.Sprint("PATCH /check-runs/", run.GetID()), `{"status":"in_progress"}`},
		{"checks", "GET /commits/topic/check-runs", ""},
	} {
		request := strings.Replace(tc.request, " ", " "+repoPath, 1)
		others := fakehub.Permissions{"checks": "write", "contents": "write", "issues": "write", "pull_requests": "write"}
		level := fakehub.Write
		others[tc.permission] = fakehub.Read
		if strings.HasPrefix(request, "GET") {
			level = fakehub.Read
			delete(others, tc.permission)
		}
		f.expect(f.repo.Token(others), request, tc.body, "403", "not accessible by integration", tc.permission+"="+string(level))
		f.expect("", request, tc.body, "404 Not Found")
		if got := f.send(f.repo.Token(fakehub.Permissions{tc.permission: level}), request, tc.body); !strings.HasPrefix(got, "20") {
			t.Errorf("%s with %s=%s: %s", request, tc.permission, level, got)
		}
	}
}

func TestAnyoneReadsAPublicRepository(t *testing.T) {
	f := setUp(t)
	f.repo.MakePublic()
	stranger := f.hub.CreateRepo("rival/secret", nil).Token(nil)
	f.expect("", "GET "+repoPath+"/issues/1", "", "200")
	f.expect(stranger, "GET "+repoPath+"/contents/README.md", "", "200")
	f.expect("", "POST "+repoPath+"/issues/1/comments", `{"body":"x"}`, "401")
	f.expect(stranger, "POST "+repoPath+"/issues/1/comments", `{"body":"x"}`, "403")
	f.expect(stranger, "GET "+repoPath+"/collaborators/alice/permission", "", "403")
}

func TestPeople(t *testing.T) {
	f := setUp(t)
	for level, legacy := range map[fakehub.Level]string{"admin": "admin", "maintain": "write", "triage": "read"} {
		f.repo.AddUser("bob", level)
		f.expect(f.token, "GET "+repoPath+"/collaborators/bob/permission", "", `"permission":"`+legacy+`"`, `"role_name":"`+string(level)+`"`)
	}
	f.repo.Comment("outsider", 1, "Hello")
	f.expect(f.token, "GET "+repoPath+"/collaborators/outsider/permission", "", `"permission":"none"`)
	f.expect(f.token, "GET "+repoPath+"/collaborators/nobody/permission", "", "404")
	f.expect(f.token, "GET "+repoPath+"/issues/1/comments", "", `"author_association":"NONE"`)
	f.expect(f.token, "GET "+repoPath+"/issues/1", "", `"author_association":"COLLABORATOR"`)

	bot, _, err := f.api.Users.Get(t.Context(), fakehub.BotLogin)
	f.ok(err)
	if bot.GetType() != "Bot" || bot.GetID() == fakehub.AppID {
		t.Errorf("the bot is a %s with id %d, want a Bot with an id that is not the App's", bot.GetType(), bot.GetID())
	}
}
