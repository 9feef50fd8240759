package docker

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
)

func TestCreationSuitsTheEngine(t *testing.T) {
	for name, tc := range map[string]struct {
		podman, unlabelled bool
		tmpfs              string
	}{
		"Docker":              {tmpfs: "mode=700,uid=7,gid=8"},
		"Docker with SELinux": {unlabelled: true, tmpfs: "mode=700,uid=7,gid=8"},
		"Podman":              {podman: true, tmpfs: "mode=700,U"},
	} {
		t.Run(name, func(t *testing.T) {
			var created container.CreateRequest
			engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if err := json.NewDecoder(r.Body).Decode(&created); err != nil {
					t.Error(err)
				}
				if tc.podman && strings.Contains(created.HostConfig.Tmpfs[Home], "uid=") {
					http.Error(w, `container create: unknown mount option "uid=7": invalid mount option`, http.StatusInternalServerError)
					return
				}
				fmt.Fprint(w, "{}")
			}))
			defer engine.Close()
			api, err := client.NewClientWithOpts(client.WithHost("tcp://" + engine.Listener.Addr().String()))
			if err != nil {
				t.Fatal(err)
			}
			defer api.Close()
			c := &Container{engine: &Engine{api: api}, name: "test"}
			if err := c.create(t.Context(), Config{User: User{7, 8}, Scratch: t.TempDir(), Unlabelled: tc.unlabelled}); err != nil {
				t.Fatal(err)
			}
			host := created.HostConfig
			if !strings.HasSuffix(host.Tmpfs[Home], tc.tmpfs) || host.Tmpfs[Temp] != host.Tmpfs[Home] ||
				slices.Contains(host.SecurityOpt, "label=disable") != tc.unlabelled || !slices.Contains(host.SecurityOpt, "no-new-privileges") {
				t.Errorf("got %v and %v", host.Tmpfs, host.SecurityOpt)
			}
		})
	}
}
