package guard

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const lfsBatch = "info/lfs/objects/batch"

// lfsObject matches the paths at which an Enterprise Server keeps large files.
var lfsObject = regexp.MustCompile(`^(/storage)?/lfs/\d+/objects/[0-9a-f]{64}$`)

// examineLFS allows a request for the addresses of large files. An upload would pass by the check
// of the session's work.
func (c gitCheck) examineLFS(repo string) error {
	body, given, err := c.body.readJSON()
	if err != nil {
		return err
	}
	for name := range given {
		if !slices.Contains([]string{"operation", "objects", "transfers", "ref", "hash_algo"}, name) {
			return deny(ruleUnreadable, "a Git LFS request has no member %.50q", name)
		}
	}
	if given.text("operation") != "download" {
		c.describe(policy.GitPush, repo+" (Git LFS)")
		return deny(ruleLFS, "Paddock checks and uploads new Git LFS files when the session ends; commit them, and do not push")
	}
	c.body.sendJSON(body)
	c.out.Header.Set("Content-Type", "application/vnd.git-lfs+json")
	c.allowRead(c.authForFetch(repo))
	return nil
}

// isLFSDownload reports whether a request fetches a large file with the ticket that an Enterprise
// Server gave for it, which takes the place of a signature in the address.
func isLFSDownload(r *http.Request) bool {
	tickets := r.Header.Values("Authorization")
	return r.Method == http.MethodGet && r.URL.RawQuery == "" && lfsObject.MatchString(r.URL.Path) &&
		len(tickets) == 1 && strings.HasPrefix(tickets[0], "RemoteAuth ") && len(r.Header["Cookie"]) == 0
}
