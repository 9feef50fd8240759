package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	lookupTimeout  = 30 * time.Second
	maxLookupBytes = 16 << 20
)

// errHidden means that the thing asked for does not exist, or that the token may not see it.
var errHidden = errors.New("the session's token cannot see it; check the role's permissions")

// record is what the guard needs to know of a repository, an issue or a pull request.
type record struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
	Number int    `json:"number"`
	Head   struct {
		Ref  string `json:"ref"`
		Repo struct {
			FullName string `json:"full_name"`
		} `json:"repo"`
	} `json:"head"`
}

func (g *Guard) ownRepository(ctx context.Context) (record, error) {
	if known := g.repository.Load(); known != nil {
		return *known, nil
	}
	own, err := lookup[record](ctx, g, "")
	if err == nil {
		g.repository.Store(&own)
	}
	return own, err
}

// subject returns the session's subject as an issue and as a pull request, as far as it is either.
func (g *Guard) subject(ctx context.Context) ([]record, error) {
	var found []record
	for _, collection := range []string{"issues", "pulls"} {
		switch r, err := lookup[record](ctx, g, fmt.Sprintf("/%s/%d", collection, g.cfg.Number)); {
		case err == nil:
			found = append(found, r)
		case !errors.Is(err, errHidden):
			return nil, err
		}
	}
	return found, nil
}

// ownPulls returns the open pull requests from the session's branch.
func (g *Guard) ownPulls(ctx context.Context) ([]record, error) {
	if g.cfg.Branch == "" {
		return nil, nil
	}
	query := url.Values{"state": {"open"}, "head": {g.owner() + ":" + g.cfg.Branch}}
	pulls, err := lookup[[]record](ctx, g, "/pulls?"+query.Encode())
	if errors.Is(err, errHidden) {
		return nil, nil
	}
	// GitHub ignores a filter that it does not understand.
	return slices.DeleteFunc(pulls, func(r record) bool { return r.Head.Ref != g.cfg.Branch || !g.owns(r.Head.Repo.FullName) }), err
}

func (g *Guard) owner() string {
	owner, _, _ := strings.Cut(g.cfg.Repo, "/")
	return owner
}

// lookup reads a path under the session's repository with the session's token.
func lookup[T record | []record](ctx context.Context, g *Guard, path string) (found T, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if err := g.pace(ctx, false); err != nil {
		return found, err
	}
	token, err := g.token(ctx, g.cfg.Token)
	if err != nil {
		return found, err
	}
	host := strings.TrimSuffix(g.api.String(), ":443")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+g.restRoot+"/repos/"+g.cfg.Repo+path, nil)
	if err != nil {
		return found, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("User-Agent", "paddock")
	req.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	resp, err := g.cfg.Transport.RoundTrip(req)
	if err != nil {
		return found, err
	}
	defer resp.Body.Close()
	if wait := g.cfg.Pacer.ObserveResponse(ctx, resp); wait > 0 {
		return found, postpone(wait)
	}
	switch resp.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(io.LimitReader(resp.Body, maxLookupBytes)).Decode(&found)
		return found, err
	case http.StatusNotFound, http.StatusForbidden:
		return found, fmt.Errorf("%s: %w", req.URL.Path, errHidden)
	default:
		return found, fmt.Errorf("GitHub answered %d for %s", resp.StatusCode, req.URL.Path)
	}
}
