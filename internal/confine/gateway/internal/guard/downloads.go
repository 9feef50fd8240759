package guard

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	ruleDownload = "github: named download"

	// maxDownloads is how many addresses are remembered. git-lfs asks for a hundred at a time.
	maxDownloads  = 2000
	maxBatchBytes = 1 << 20
)

// downloads are the addresses to which GitHub has sent the session for a file, outside its own hosts.
// Those hosts serve strangers too, so only a GET of exactly such an address is granted.
type downloads struct {
	mu sync.Mutex
	// hosts are never forgotten, so a tunnel that one admitted is always intercepted.
	hosts  map[policy.Endpoint]bool
	recent []download
}

type download struct {
	endpoint policy.Endpoint
	// uri is the path and the query. authorization is what Git LFS was told to send, if anything.
	uri, authorization string
}

// DownloadGrant returns the grant for a connection to a host that GitHub has named for a download.
// Each request on it must pass [Guard.IsDownload], or be decided without the grant.
func (g *Guard) DownloadGrant(endpoint policy.Endpoint) (policy.Grant, bool) {
	g.downloads.mu.Lock()
	defer g.downloads.mu.Unlock()
	return policy.Grant{Rule: ruleDownload}, g.downloads.hosts[endpoint]
}

// IsDownload reports whether a request fetches an address that GitHub has named, and carries nothing else.
func (g *Guard) IsDownload(endpoint policy.Endpoint, r *http.Request) bool {
	if !isRead(r) || r.URL.Scheme != "https" || r.ContentLength != 0 || r.Header.Get("Upgrade") != "" || len(r.Header["Cookie"]) > 0 {
		return false
	}
	g.downloads.mu.Lock()
	defer g.downloads.mu.Unlock()
	return slices.Contains(g.downloads.recent, download{endpoint, r.URL.RequestURI(), strings.Join(r.Header.Values("Authorization"), ",")})
}

// noteDownloads reads the answer to a request that had the session's token. A page that anybody can
// ask for may redirect to an address of a stranger's choosing.
func (g *Guard) noteDownloads(answer *http.Response) {
	if answer.StatusCode/100 == 3 {
		g.noteDownload(answer.Header.Get("Location"), "")
	}
	if answer.StatusCode != http.StatusOK || answer.Request.Method != http.MethodPost || !strings.HasSuffix(answer.Request.URL.Path, lfsBatch) {
		return
	}
	var seen bytes.Buffer
	var batch struct {
		Objects []struct {
			Actions struct {
				Download struct {
					Href   string
					Header struct{ Authorization string }
				}
			}
		}
	}
	_ = json.NewDecoder(io.TeeReader(io.LimitReader(answer.Body, maxBatchBytes), &seen)).Decode(&batch) // The client will say what is wrong.
	answer.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&seen, answer.Body), answer.Body}
	for _, object := range batch.Objects {
		g.noteDownload(object.Actions.Download.Href, object.Actions.Download.Header.Authorization)
	}
}

func (g *Guard) noteDownload(address, authorization string) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" {
		return
	}
	endpoint, err := policy.ParseEndpoint(u.Host, httpsPort)
	if err != nil || g.Covers(endpoint) || !slices.ContainsFunc(g.storage, func(ending string) bool { return strings.HasSuffix(endpoint.Host, ending) }) {
		return
	}
	d := &g.downloads
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.hosts == nil {
		d.hosts = map[policy.Endpoint]bool{}
	}
	d.hosts[endpoint] = true
	d.recent = append(d.recent[max(0, len(d.recent)-maxDownloads+1):], download{endpoint, u.RequestURI(), authorization})
}
