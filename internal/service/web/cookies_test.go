package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/config"
)

func TestCookieOpensOnlyAsItWasSealed(t *testing.T) {
	t.Parallel()
	jar := func(secret config.Secret) *cookies {
		jar, err := newCookies(secret, true)
		if err != nil {
			t.Fatal(err)
		}
		return jar
	}
	const own, other cookie[string] = "own", "other"
	for _, c := range []struct {
		name     string
		lifetime time.Duration
		secret   config.Secret
		readAs   cookie[string]
		opens    bool
	}{
		{"in another process", time.Hour, "one", own, true},
		{"too late", -time.Second, "one", own, false},
		{"after the secret has changed", time.Hour, "two", own, false},
		{"as another cookie", time.Hour, "one", other, false},
	} {
		answer := httptest.NewRecorder()
		if err := own.set(answer, jar("one"), "value", c.lifetime); err != nil {
			t.Fatal(err)
		}
		set, err := http.ParseSetCookie(answer.Header().Get("Set-Cookie"))
		if err != nil || set.Name != "__Host-own" || !set.Secure || !set.HttpOnly || set.SameSite != http.SameSiteLaxMode {
			t.Fatalf("got the cookie %v, error %v", set, err)
		}
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.AddCookie(&http.Cookie{Name: "__Host-" + string(c.readAs), Value: set.Value})
		if got := c.readAs.get(request, jar(c.secret)); (got != nil && *got == "value") != c.opens {
			t.Errorf("%s: got %v, want it to open: %t", c.name, got, c.opens)
		}
	}
}
