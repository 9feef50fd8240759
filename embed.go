// Package paddock holds the GitHub App's manifest. The program is in cmd/app.
package paddock

import _ "embed" // for the manifest

//go:embed app.yml
var appManifest string

// AppManifest returns app.yml: the permissions and events that Paddock needs of GitHub.
func AppManifest() string { return appManifest }
