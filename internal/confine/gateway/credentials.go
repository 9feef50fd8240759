package gateway

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/paddock-app/paddock/internal/confine/gateway/internal/foreign"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
)

// ruleForeign refuses a credential that is not the session's.
const ruleForeign = "foreign-credential"

// Credential is a secret, the variable that stands for it in a sandbox, and the host patterns to
// which it may go. Those hosts need no allow entry.
type Credential struct {
	Name  string
	Value string
	Hosts []string
	// API is that of its hosts, if they are a model's.
	API modelapi.API
	// Latest, if not nil, is asked at each request. Its value takes the place of Value at those of
	// Hosts that are also among its own. An empty one changes nothing.
	Latest func() (value string, hosts []string)
}

type credential struct {
	name, value, placeholder string
	hosts                    policy.Hosts
	api                      modelapi.API
	latest                   func() (value string, hosts []string)
}

type credentials []credential

func newCredentials(given []Credential, addSecret func(string)) (credentials, error) {
	var all credentials
	for _, c := range given {
		value := strings.TrimSpace(c.Value)
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("credential %s: its value must be one line of text, to fit in a request header", c.Name)
		}
		hosts, err := policy.ParseAllow(c.Hosts)
		if err != nil {
			return nil, fmt.Errorf("credential %s: hosts: %w", c.Name, err)
		}
		addSecret(value)
		all = append(all, credential{name: c.Name, value: value, placeholder: newPlaceholder(), hosts: hosts, api: c.API, latest: c.Latest})
	}
	return all, nil
}

func newPlaceholder() string {
	return "paddock-placeholder-" + rand.Text()
}

func (cs credentials) placeholders() (own foreign.Placeholders) {
	for _, c := range cs {
		own = append(own, c.placeholder)
	}
	return own
}

// forEndpoint returns copies of the credentials that may go to endpoint.
func (cs credentials) forEndpoint(endpoint policy.Endpoint) credentials {
	var own credentials
	for _, c := range cs {
		if _, ok := c.hosts.Match(endpoint); ok {
			own = append(own, c)
		}
	}
	return own
}

// rotate gives each credential its latest value for endpoint, which addSecret hears of first.
func (cs credentials) rotate(endpoint policy.Endpoint, addSecret func(string)) {
	for i, c := range cs {
		if c.latest == nil {
			continue
		}
		value, patterns := c.latest()
		if value = strings.TrimSpace(value); value == "" || value == c.value || !httpguts.ValidHeaderFieldValue(value) {
			continue
		}
		hosts, err := policy.ParseAllow(patterns)
		if err != nil {
			continue
		}
		if _, ok := hosts.Match(endpoint); ok {
			addSecret(value)
			cs[i].value = value
		}
	}
}

// inject swaps placeholders for real values in the headers that authenticate a request, and returns
// the names of the credentials it used.
func (cs credentials) inject(header http.Header) (names []string) {
	for _, c := range cs {
		used := false
		for key, values := range header {
			if !authenticates(key) {
				continue
			}
			for i, value := range values {
				values[i] = c.swap(value)
				used = used || values[i] != value
			}
		}
		if used {
			names = append(names, c.name)
		}
	}
	return names
}

// authenticates tells by its name whether a header carries a credential. Others, such as
// User-Agent, are left alone because servers store and display them.
func authenticates(key string) bool {
	key = strings.ToLower(key)
	if strings.Contains(key, "idempotency") || strings.HasPrefix(key, "sec-") || strings.HasPrefix(key, "proxy-") {
		return false
	}
	return slices.ContainsFunc([]string{"auth", "key", "token", "secret"}, func(word string) bool {
		return strings.Contains(key, word)
	})
}

// swap replaces a placeholder that is the whole of a header's value, all that follows its scheme,
// or one half of its Basic pair.
func (c credential) swap(value string) string {
	if value == c.placeholder {
		return c.value
	}
	scheme, token, _ := strings.Cut(value, " ")
	if token = strings.TrimSpace(token); token == c.placeholder {
		return scheme + " " + c.value
	}
	pair, err := base64.StdEncoding.DecodeString(token)
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return value
	}
	switch user, password, _ := strings.Cut(string(pair), ":"); c.placeholder {
	case password:
		return scheme + " " + base64.StdEncoding.EncodeToString([]byte(user+":"+c.value))
	case user:
		return scheme + " " + base64.StdEncoding.EncodeToString([]byte(c.value+":"+password))
	}
	return value
}
