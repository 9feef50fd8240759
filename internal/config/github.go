package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// GitHub is the App and the server on which it is registered. No URL has a trailing slash.
type GitHub struct {
	// URL is where people browse and git fetches.
	URL string
	// BrowserURL is URL as the session pages link to it. Only the demo, whose CA no browser trusts, changes it.
	BrowserURL string
	// APIURL is the root of the REST API.
	APIURL     string
	GraphQLURL string

	AppID          int64
	PrivateKeyFile string
	// WebhookSecrets has several entries while a secret is being replaced.
	WebhookSecrets []Secret
	// ClientID and ClientSecret sign people in to the session pages.
	ClientID     string
	ClientSecret Secret
	// Owners are the accounts served. It may hold [AnyOwner]. If it is empty, the App's owner is served.
	Owners []string
	// Bots may start sessions. Each name ends in "[bot]".
	Bots        []string
	ConfigCheck CheckScope
	// WriteLimits holds the most writes that an installation may make in each length of time.
	WriteLimits map[time.Duration]int
}

// CheckScope says which pull requests get a check of their roles file.
type CheckScope string

// The choices.
const (
	// CheckChanged is those that change the file.
	CheckChanged CheckScope = "changed"
	// CheckAlways is all of them, so that branch protection can require the check.
	CheckAlways CheckScope = "always"
)

// AnyOwner stands for every account that installs the App.
const AnyOwner = "*"

// Serves reports whether the account is one that Paddock works for. appOwner counts only if there are no Owners.
func (g GitHub) Serves(owner, appOwner string) bool {
	if len(g.Owners) == 0 {
		return strings.EqualFold(owner, appOwner)
	}
	return slices.Contains(g.Owners, AnyOwner) || containsFold(g.Owners, owner)
}

// AllowsBot reports whether the bot with that login may start sessions. Not every bot's login has
// the suffix: Copilot's does not.
func (g GitHub) AllowsBot(login string) bool {
	return containsFold(g.Bots, strings.TrimSuffix(login, "[bot]")+"[bot]")
}

func containsFold(logins []string, login string) bool {
	return slices.ContainsFunc(logins, func(l string) bool { return strings.EqualFold(l, login) })
}

func (r *reader) readGitHub(v yamldoc.Value) {
	g := &r.config.GitHub
	v.Read(yamldoc.Readers{
		"url":              r.deferring(func(v yamldoc.Value) { g.URL = readSiteURL(v) }),
		"api_url":          r.deferring(func(v yamldoc.Value) { g.APIURL = readURL(v) }),
		"app_id":           r.deferring(func(v yamldoc.Value) { g.AppID, _ = v.Count() }),
		"private_key_file": r.deferring(func(v yamldoc.Value) { g.PrivateKeyFile = r.readPath(v) }),
		"webhook_secret":   r.deferring(func(v yamldoc.Value) { g.WebhookSecrets = yamldoc.List(v, readSecret) }),
		"client_id":        r.deferring(func(v yamldoc.Value) { g.ClientID, _ = v.Word() }),
		"client_secret":    r.deferring(func(v yamldoc.Value) { g.ClientSecret, _ = readSecret(v) }),
		"owners":           r.deferring(func(v yamldoc.Value) { g.Owners = readOwners(v) }),
		"bots":             r.deferring(func(v yamldoc.Value) { g.Bots = yamldoc.List(v, readBot) }),
		"write_limits":     func(v yamldoc.Value) { g.WriteLimits = readWriteLimits(v) },
		"config_check": r.deferring(func(v yamldoc.Value) {
			g.ConfigCheck, _ = yamldoc.OneOf(v, "a choice of pull requests", CheckChanged, CheckAlways)
		}),
	})
}

func (g *GitHub) fillDefaults() {
	if g.WriteLimits == nil {
		g.WriteLimits = defaultWriteLimits()
	}
	g.ConfigCheck = cmp.Or(g.ConfigCheck, CheckChanged)
	g.URL = cmp.Or(g.URL, "https://github.com")
	g.BrowserURL = g.URL
	if g.APIURL == "" {
		scheme, host, _ := strings.Cut(g.URL, "://")
		if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
			g.APIURL = scheme + "://api." + host
		} else {
			g.APIURL = g.URL + "/api/v3"
		}
	}
	g.GraphQLURL = strings.TrimSuffix(g.APIURL, "/v3") + "/graphql"
}

// readURL does not repeat the value, which may hold a password.
func readURL(v yamldoc.Value) string {
	word, ok := v.Word()
	if !ok {
		return ""
	}
	u, err := url.Parse(word)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" || strings.ContainsAny(word, "@?#") {
		v.Fail("is not a plain http or https URL", "write it like https://example.com, with no user, query or fragment")
		return ""
	}
	u.Host = strings.ToLower(u.Host)
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimRight(u.String(), "/")
}

func readSiteURL(v yamldoc.Value) string {
	site := readURL(v)
	_, host, _ := strings.Cut(site, "://")
	switch {
	case host == "www.github.com":
		return "https://github.com"
	case host == "api.github.com", strings.Contains(host, "/"), strings.HasPrefix(host, "api.") && strings.HasSuffix(host, ".ghe.com"):
		v.Fail("is not the address of GitHub's front page", "write it like https://github.com; the API's URL is derived from it")
	case strings.HasPrefix(site, "http:") && (host == "github.com" || strings.HasSuffix(host, ".ghe.com")):
		v.Fail("would send tokens without TLS", "write https")
	}
	return site
}

var login = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w-]{0,99}$`) })

func readBot(v yamldoc.Value) (string, bool) {
	const suffix = "[bot]"
	return yamldoc.As(v, "an account's name", "write the name alone, as it is in the account's URL", func(word string) (string, bool) {
		name := strings.TrimSuffix(strings.TrimPrefix(word, "@"), suffix)
		return name + suffix, login().MatchString(name)
	})
}

// readOwners refuses an empty list, which could mean nobody and would mean the App's owner.
func readOwners(v yamldoc.Value) []string {
	if len(v.Items()) == 0 {
		v.Fail("is empty", `list the accounts to serve, write "*" for all that install the App, or remove it to serve the App's owner`)
	}
	return yamldoc.List(v, func(v yamldoc.Value) (string, bool) {
		return yamldoc.As(v, "an account's name", `write the name alone, as it is in the account's URL, or "*" for any`, func(word string) (string, bool) {
			name := strings.TrimPrefix(word, "@")
			return name, word == AnyOwner || login().MatchString(name)
		})
	})
}

// defaultWriteLimits are github.com's limits on creating content.
func defaultWriteLimits() map[time.Duration]int {
	return map[time.Duration]int{time.Minute: 80, time.Hour: 500}
}

func readWriteLimits(v yamldoc.Value) map[time.Duration]int {
	limits := map[time.Duration]int{}
	for _, item := range v.Items() {
		var writes int64
		var per time.Duration
		given := 0
		item.Read(yamldoc.Readers{
			"writes": func(v yamldoc.Value) { writes, _ = v.Count(); given++ },
			"per":    func(v yamldoc.Value) { per, _ = v.Duration(); given++ },
		})
		if given < 2 || limits[per] != 0 {
			item.Fail("needs writes, and a per that no other limit has", "write it like {writes: 80, per: 1m}")
		}
		limits[per] = int(writes)
	}
	return limits
}
