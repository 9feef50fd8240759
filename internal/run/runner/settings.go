package runner

import (
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// Settings are the parts of the operator's file that a [Runner] needs.
type Settings struct {
	GitHub Site
	// CAFile holds roots to trust beside the system's.
	CAFile string
	// PrivateHosts may be reached although they have private addresses.
	PrivateHosts []string
	// HiddenPaths are Paddock's own files, which no sandbox may see.
	HiddenPaths []string
	// SkillsDir caches the skills' repositories.
	SkillsDir string
	Engine    sandbox.Engine
	Telemetry config.Telemetry
	// Credential returns one of the operator's credentials, or says why it has no value.
	Credential func(name string) (config.Credential, error)
	// LatestCredential, if not nil, returns a credential as the latest reload left it, which is zero if it has gone.
	LatestCredential func(name string) config.Credential
	// CredentialHosts returns where a credential may be sent, whether or not it has a value.
	CredentialHosts func(name string) []string
	// CredentialAPI returns the API for which a credential is, if that is a model's.
	CredentialAPI func(name string) modelapi.API
	// Unmetered is [config.Config.Unmetered].
	Unmetered func(roles.Role) []string
	// AllowsImage reports whether a repository may build on a base image.
	AllowsImage func(image string) bool
}

// latest returns what tells a gateway of a credential's rotation.
func (s Settings) latest(name string) func() (string, []string) {
	if s.LatestCredential == nil {
		return nil
	}
	return func() (string, []string) {
		credential := s.LatestCredential(name)
		return string(credential.Value), credential.Hosts
	}
}

// Site is the addresses of a GitHub.
type Site struct {
	URL, APIURL string
}

// SettingsFrom takes the settings from the operator's file, or from its view for one repository.
func SettingsFrom(cfg *config.Config) Settings {
	return Settings{
		GitHub: Site{URL: cfg.GitHub.URL, APIURL: cfg.GitHub.APIURL}, CAFile: cfg.CAFile, PrivateHosts: cfg.PrivateHosts,
		HiddenPaths: cfg.HiddenPaths(), SkillsDir: cfg.SkillsDir(), Engine: cfg.Engine(), Telemetry: cfg.Telemetry,
		Credential:      cfg.Credential,
		CredentialHosts: func(name string) []string { return cfg.Credentials[name].Hosts },
		CredentialAPI:   func(name string) modelapi.API { return cfg.Credentials[name].API },
		Unmetered:       cfg.Unmetered,
		AllowsImage:     func(image string) bool { return cfg.Roles.Ceiling().AllowsImage(image) },
	}
}
