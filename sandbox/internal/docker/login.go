package docker

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/registry"
)

// Docker Hub is one name in an image's, and another among the logins.
const hubDomain, hubServer = "docker.io", "https://index.docker.io/v1/"

// logins is what "docker login" leaves in config.json.
type logins struct {
	Auths       map[string]registry.AuthConfig `json:"auths"`
	CredsStore  string                         `json:"credsStore"`
	CredHelpers map[string]string              `json:"credHelpers"`
}

// findLogin returns this user's login for the registry of an image. It is zero if there is none.
func findLogin(ctx context.Context, image string) (registry.AuthConfig, error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return registry.AuthConfig{}, err
	}
	server := reference.Domain(named)
	if server == hubDomain {
		server = hubServer
	}
	all, err := readLogins()
	if err != nil {
		return registry.AuthConfig{}, err
	}
	if helper := all.CredHelpers[server]; helper != "" {
		return askHelper(ctx, helper, server)
	}
	for _, key := range slices.Sorted(maps.Keys(all.Auths)) {
		switch {
		case hostOf(key) != hostOf(server):
		case all.CredsStore != "":
			return askHelper(ctx, all.CredsStore, key)
		default:
			return decodeLogin(all.Auths[key], server)
		}
	}
	return registry.AuthConfig{}, nil
}

// readLogins takes a file that this user cannot reach as none, since a service is often given another's home.
func readLogins() (all logins, err error) {
	dir := os.Getenv("DOCKER_CONFIG")
	if home := os.Getenv("HOME"); dir == "" && home != "" {
		dir = filepath.Join(home, ".docker")
	}
	if dir == "" {
		return all, nil
	}
	path := filepath.Join(dir, "config.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && len(data) == 0 {
		return all, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		return all, fmt.Errorf("read the logins in %s: %w", path, err)
	}
	return all, nil
}

// hostOf returns the host and port of a server, which may be written as a URL.
func hostOf(server string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	return host
}

func decodeLogin(login registry.AuthConfig, server string) (registry.AuthConfig, error) {
	pair, err := base64.StdEncoding.DecodeString(login.Auth)
	if err != nil {
		return registry.AuthConfig{}, fmt.Errorf("the stored login for %s is damaged", server)
	}
	if login.Auth != "" {
		login.Username, login.Password, _ = strings.Cut(string(pair), ":")
	}
	login.Auth, login.ServerAddress = "", server
	return login, nil
}

// askHelper runs one of Docker's credential helpers.
func askHelper(ctx context.Context, helper, server string) (registry.AuthConfig, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	program := "docker-credential-" + helper
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(server), exitTimeout
	output, err := cmd.Output()
	if err != nil && strings.Contains(string(output), "credentials not found") {
		return registry.AuthConfig{}, nil
	}
	var answer struct{ Username, Secret string }
	if err == nil {
		err = json.Unmarshal(output, &answer)
	}
	switch {
	case err != nil:
		return registry.AuthConfig{}, fmt.Errorf("ask %s for the login: %w", program, err)
	case answer.Username == "<token>":
		return registry.AuthConfig{IdentityToken: answer.Secret, ServerAddress: server}, nil
	default:
		return registry.AuthConfig{Username: answer.Username, Password: answer.Secret, ServerAddress: server}, nil
	}
}
