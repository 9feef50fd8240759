package github

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/paddock-app/paddock"
	"github.com/paddock-app/paddock/tokens"
)

// MergeQueueEvent is the one event in app.yml that only repositories with a merge queue need.
const MergeQueueEvent = "merge_group"

// Manifest describes an App. Its JSON form is what GitHub's manifest flow takes.
type Manifest struct {
	Name        string             `json:"name" yaml:"name"`
	Description string             `json:"description" yaml:"description"`
	Public      bool               `json:"public" yaml:"public"`
	Permissions tokens.Permissions `json:"default_permissions" yaml:"default_permissions"`
	Events      []string           `json:"default_events" yaml:"default_events"`

	// The addresses differ for each App, and are not in app.yml.
	URL  string `json:"url" yaml:"-"`
	Hook struct {
		URL string `json:"url"`
	} `json:"hook_attributes" yaml:"-"`
	RedirectURL  string   `json:"redirect_url" yaml:"-"`
	CallbackURLs []string `json:"callback_urls" yaml:"-"`
}

// AppManifest returns app.yml.
func AppManifest() (Manifest, error) {
	var manifest Manifest
	if err := yaml.Unmarshal([]byte(paddock.AppManifest()), &manifest); err != nil {
		return Manifest{}, fmt.Errorf("app.yml: %w", err)
	}
	return manifest, nil
}
