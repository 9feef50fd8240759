package gateway

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestLargeFilesCanOnlyBeDownloaded(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	_, oid, _ := strings.Cut(w.repo.StoreLFS("large"), "sha256:")
	batch := func(repo, members string) answer {
		return w.do("POST", w.hub.URL()+"/"+repo+".git/info/lfs/objects/batch",
			fmt.Sprintf(`{%s, "objects": [{"oid": "%.64s", "size": 5}]}`, members, oid), "Accept: application/vnd.git-lfs+json")
	}
	var offer struct {
		Objects [1]struct {
			Actions struct {
				Download struct {
					Href   string
					Header struct{ Authorization string }
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(batch("acme/app", `"operation": "download"`).body), &offer); err != nil {
		t.Fatal(err)
	}
	download := offer.Objects[0].Actions.Download
	ticket := "Authorization: " + download.Header.Authorization
	w.get(download.Href, ticket).wantOK("large")
	batch("acme/lib", `"operation": "download"`).wantOK("does not exist")
	batch("acme/other", `"operation": "download"`).wantRefused("github: not in read_repos", "acme/other is private")
	w.arrived()

	batch("acme/app", `"operation": "upload"`).wantRefused("github: large file upload", "when the session ends")
	batch("acme/app", `"operation": "download", "Operation": "upload"`).wantRefused(unreadable, "no member")
	w.do("PUT", download.Href, "large", ticket).wantRefused("github: foreign credential", "not this session's")
	w.get(w.api(""), ticket).wantRefused("github: foreign credential", "not this session's")
	w.get(download.Href, "Authorization: Bearer ghp_madeup").wantRefused("github: foreign credential", "not this session's")
	if sent, _ := w.arrived(); sent != "" {
		t.Errorf("GitHub got %s", sent)
	}
}
