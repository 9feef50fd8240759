package fakehub

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxTokenRepos = 500

// Token is a token that the hub issued.
type Token struct {
	Value        string
	Installation int64
	// Repos holds full names. If the request named none, that is every repository of the installation.
	Repos []string
	// Permissions is what was asked for or, if nothing was, all that the installation had.
	// Every token can also read metadata.
	Permissions Permissions
	Expires     time.Time
	Revoked     bool
	// User is the person who signed in, if this is not an installation's token.
	User string

	lag Lag // what is left of it
}

// covers reports whether the token was issued for r. A nil token is an anonymous caller.
func (t *Token) covers(r *Repo) bool {
	switch {
	case t == nil || !r.installed():
		return false
	case t.User != "":
		return r.installation.suspended.IsZero() && r.level(r.hub.account(t.User)) != None
	default:
		return t.Installation == r.installation.id && slices.Contains(t.Repos, r.FullName())
	}
}

func (t *Token) allows(r *Repo, permission string, level Level) bool {
	if permission == "metadata" {
		return t.covers(r)
	}
	return t.covers(r) && t.Permissions.allow(permission, level) && r.installation.permissions.allow(permission, level)
}

// Tokens returns every installation token issued so far, oldest first.
func (h *Hub) Tokens() []Token {
	defer h.view()()
	tokens := make([]Token, len(h.tokens))
	for i, t := range h.tokens {
		tokens[i] = *t
		tokens[i].Repos, tokens[i].Permissions = slices.Clone(t.Repos), maps.Clone(t.Permissions)
	}
	return tokens
}

// SetTokenLifetime changes how long new tokens last, from GitHub's hour.
func (h *Hub) SetTokenLifetime(d time.Duration) {
	defer h.change()()
	h.tokenLifetime = d
}

// Token issues a token for this repository alone, as if the App had asked for it.
func (r *Repo) Token(permissions Permissions) (value string) {
	r.hub.act("issue a token for "+r.FullName(), func() error {
		if r.installation == nil {
			return errors.New("the App is not installed there")
		}
		t, err := r.hub.mint(r.installation, tokenRequest{IDs: []int64{r.id}, Permissions: permissions})
		if err == nil {
			value = t.Value
		}
		return err
	})
	return value
}

type tokenRequest struct {
	Names       []string    `json:"repositories"`
	IDs         []int64     `json:"repository_ids"`
	Permissions Permissions `json:"permissions"`
}

func (h *Hub) mint(in *installation, req tokenRequest) (*Token, error) {
	if !in.suspended.IsZero() {
		return nil, suspended()
	}
	repos, err := in.scope(req)
	if err != nil {
		return nil, err
	}
	for name, level := range req.Permissions {
		if (level != Read && level != Write) || !in.permissions.allow(name, level) {
			return nil, unprocessable("The permissions requested are not granted to this installation.")
		}
	}
	if len(req.Permissions) == 0 {
		req.Permissions = in.permissions
	}
	t := &Token{
		Value: newTokenValue(), Installation: in.id, Repos: repos,
		Permissions: maps.Clone(req.Permissions), Expires: h.stamp().Add(h.tokenLifetime),
	}
	h.tokens, h.bearers[t.Value] = append(h.tokens, t), t
	return t, nil
}

// scope returns the full names of the repositories that req selects.
func (in *installation) scope(req tokenRequest) ([]string, error) {
	asked := len(req.Names) + len(req.IDs)
	if asked > maxTokenRepos {
		return nil, unprocessable(fmt.Sprintf("No more than %d repositories may be listed.", maxTokenRepos))
	}
	var names []string
	found := 0
	for _, r := range in.repos {
		matches := count(req.Names, func(name string) bool { return strings.EqualFold(name, r.name) }) +
			count(req.IDs, func(id int64) bool { return id == r.id })
		if found += matches; matches > 0 || asked == 0 {
			names = append(names, r.FullName())
		}
	}
	if found < asked {
		return nil, unprocessable("There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	return names, nil
}

func count[T any](items []T, match func(T) bool) int { return len(filter(items, match)) }

// filter returns a new slice of the items that match.
func filter[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

// newTokenValue has the shape of GitHub's newer tokens: about 520 characters, with dots, hyphens and underscores.
func newTokenValue() string {
	var value strings.Builder
	fmt.Fprintf(&value, "ghs_%d_", AppID)
	for _, separator := range ".-_-_-_-_-_-_-_-_." {
		value.WriteString(rand.Text() + string(separator))
	}
	return value.String() + rand.Text()
}

// authenticate returns the live token that a request carries, or nil if it carries no credential at all.
func (h *Hub) authenticate(r *http.Request) (*Token, error) {
	header := r.Header.Get("Authorization")
	if header == "" {
		return nil, nil
	}
	scheme, value, _ := strings.Cut(header, " ")
	if user, password, ok := r.BasicAuth(); ok && user == "x-access-token" {
		value = password
	} else if !strings.EqualFold(scheme, "Bearer") && !strings.EqualFold(scheme, "token") {
		value = ""
	}
	t := h.bearers[value]
	if t == nil || t.Revoked || !h.now().Before(t.Expires) {
		return nil, badCredentials()
	}
	switch in := h.installationByID(t.Installation); {
	case t.User != "":
	case in == nil:
		return nil, badCredentials()
	case !in.suspended.IsZero():
		return nil, suspended()
	}
	return t, h.admitNewToken(t, r)
}

func badCredentials() error { return refuse(http.StatusUnauthorized, "Bad credentials") }

func suspended() error { return refuse(http.StatusForbidden, "This installation has been suspended") }

func (h *Hub) createToken(c *call) (document, error) {
	in, err := h.findInstallation(c)
	if err != nil {
		return nil, err
	}
	var req tokenRequest
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	t, err := h.mint(in, req)
	if err != nil {
		return nil, err
	}
	h.delayToken(t)
	granted := maps.Clone(t.Permissions)
	granted["metadata"] = Read
	return join(struct {
		Token       string      `json:"token"`
		ExpiresAt   time.Time   `json:"expires_at"`
		Permissions Permissions `json:"permissions"`
		Selection   string      `json:"repository_selection"`
		Repos       []document  `json:"repositories"`
	}{t.Value, t.Expires, granted, "selected", list(filter(h.repos, t.covers), (*Repo).json)}), nil
}

func (h *Hub) revokeToken(c *call) (document, error) {
	c.token.Revoked = true
	return nil, nil
}

func (h *Hub) listTokenRepos(c *call) (document, error) {
	repos := filter(h.repos, c.token.covers)
	return join(field("total_count", len(repos)), field("repositories", list(page(c, repos), (*Repo).json))), nil
}
