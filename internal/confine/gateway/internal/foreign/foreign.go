// Package foreign finds, in a request, a credential that is not the session's. With one, an allowed
// host would act for a stranger's account.
package foreign

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// Names are matched in lower case, without their separators.
	separators       = regexp.MustCompile(`[^a-z0-9]`)
	credentialHeader = regexp.MustCompile(`auth|key|token|secret|cookie|passw|credential|bearer|jwt|otp$|artapi$`)
	harmlessHeader   = regexp.MustCompile(`^secwebsocketkey$|^proxy|idempotency|^npmauthtype$|author$|tokens$|(page|continuation)token$`)
	// A query's names are matched more narrowly, since many an API has a sort_key or a page_token.
	credentialParameter = regexp.MustCompile(`^(key|token|auth|jwt|bearer|pwd)$|(secret|password|passwd|authorization)$|` +
		`(api|app|access|auth|secret|private|subscription|license)key$|(api|access|auth|private|job|id|refresh|session|bearer)token$`)
	signatureParameter = regexp.MustCompile(`^sig$|(signature|credential|securitytoken)$`)
	credentialProtocol = regexp.MustCompile(`(?i)key|token|bearer|auth`)

	scheme = regexp.MustCompile(`^[A-Za-z-]{1,16}$`)
	// userName is too short for a key, or has no digit, or is an email address.
	userName = regexp.MustCompile(`^(.{0,19}|\D{0,40}|[^@]+@[^@]+)$`)
)

// Placeholders are the values that stand for the session's own credentials.
type Placeholders []string

// Find says where a request has a foreign credential, without repeating its value.
func (own Placeholders) Find(r *http.Request) (where string, found bool) {
	if where, found = own.FindInHeader(r.Header); found {
		return where, true
	}
	read := r.Method == http.MethodGet || r.Method == http.MethodHead
	// Some servers part a query at semicolons too, and take what Go's parser would drop.
	for pair := range strings.FieldsFuncSeq(r.URL.RawQuery, func(c rune) bool { return c == '&' || c == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if plain, err := url.QueryUnescape(name); err == nil {
			name = plain
		}
		// A signature in a download's address is how hosts hand out files.
		credential := credentialParameter.MatchString(bare(name)) || !read && signatureParameter.MatchString(bare(name))
		if credential && !own.isOwn(value) {
			return fmt.Sprintf("the query's %.40q", name), true
		}
	}
	return "", false
}

// FindInHeader is [Placeholders.Find] for a request's header alone.
func (own Placeholders) FindInHeader(header http.Header) (where string, found bool) {
	for key, values := range header {
		switch name := bare(key); {
		case name == "secwebsocketprotocol":
			found = slices.ContainsFunc(values, credentialProtocol.MatchString)
		case credentialHeader.MatchString(name) && !harmlessHeader.MatchString(name):
			found = slices.ContainsFunc(values, func(value string) bool { return !own.authenticate(value) })
		}
		if found {
			return fmt.Sprintf("the header %.40s", key), true
		}
	}
	return "", false
}

func bare(name string) string { return separators.ReplaceAllString(strings.ToLower(name), "") }

func (own Placeholders) isOwn(value string) bool { return value == "" || slices.Contains(own, value) }

// authenticate says whether a header's value holds nothing that could be another's credential.
func (own Placeholders) authenticate(value string) bool {
	first, token, _ := strings.Cut(value, " ")
	switch token = strings.TrimSpace(token); {
	case token == "":
		return own.isOwn(first) || strings.EqualFold(first, "Bearer")
	case !strings.EqualFold(first, "Basic") || own.isOwn(token):
		return scheme.MatchString(first) && own.isOwn(token)
	}
	pair, err := base64.StdEncoding.DecodeString(token)
	user, password, _ := strings.Cut(string(pair), ":")
	switch {
	case err != nil:
		return false
	case slices.Contains(own, password): // Some hosts take the key from the user's name, and ignore the password.
		return own.isOwn(user) || userName.MatchString(user)
	default:
		return own.isOwn(user) && slices.Contains([]string{"", "x", "X", "x-oauth-basic", "api_token"}, password)
	}
}
