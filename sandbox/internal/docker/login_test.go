package docker

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestALoginGoesOnlyToItsRegistry(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("PATH", dir)
	auth := func(pair string) string { return `{"auth": "` + base64.StdEncoding.EncodeToString([]byte(pair)) + `"}` }
	config := `{"credHelpers": {"helped.test": "made-up", "broken.test": "absent"}, "auths": {"https://index.docker.io/v1/": ` +
		auth("hub:one") + `, "registry.test:5000": ` + auth("own:t:wo") + `}}`
	const helper = `#!/bin/sh
read -r server; echo "{\"Username\": \"$server\", \"Secret\": \"three\"}"`
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600),
		os.WriteFile(filepath.Join(dir, "docker-credential-made-up"), []byte(helper), 0o700)); err != nil {
		t.Fatal(err)
	}
	for image, want := range map[string]string{
		"debian:12": "hub one", "registry.test:5000/agent": "own t:wo", "helped.test/agent": "helped.test three",
		"registry.test/agent": " ", "other.test/registry.test": " ",
	} {
		if login, err := findLogin(t.Context(), image); err != nil || login.Username+" "+login.Password != want {
			t.Errorf("%s gets %+v and %v, want %q", image, login, err, want)
		}
	}
	if _, err := findLogin(t.Context(), "broken.test/agent"); err == nil || !strings.Contains(err.Error(), "docker-credential-absent") {
		t.Errorf("a helper that is missing gives %v", err)
	}
}
