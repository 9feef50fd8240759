package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/roles"
)

// withEnvFile parses a file whose last key names an env_file. Empty variables leave that file out.
func withEnvFile(t *testing.T, variables string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	if variables != "" {
		if err := os.WriteFile(filepath.Join(dir, "paddock.env"), []byte(variables), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	text := "github: {webhook_secret: ['${A}', '${B}', '${C}']}\nenv_file: paddock.env\n"
	return config.Parse(roles.File{Name: filepath.Join(dir, "paddock.yml"), Data: []byte(text)}, func(name string) string { return "inherited " + name })
}

func TestEnvFileComesBeforeTheEnvironment(t *testing.T) {
	t.Parallel()
	cfg, err := withEnvFile(t, "# Secrets\r\n\r\nA=a=#$b\r\nexport B = 'two words'\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := cfg.GitHub.WebhookSecrets; !slices.Equal(got, []config.Secret{"a=#$b", "two words", "inherited C"}) {
		t.Errorf("got %q, %q and %q", string(got[0]), string(got[1]), string(got[2]))
	}
	if !slices.Contains(cfg.HiddenPaths(), filepath.Join(filepath.Dir(cfg.Path), "paddock.env")) {
		t.Errorf("the file is not among the hidden paths %v", cfg.HiddenPaths())
	}
}

func TestEnvFileMistakeIsPlacedAndNotRepeated(t *testing.T) {
	t.Parallel()
	_, err := withEnvFile(t, "A=a\nsk-made-up\n")
	if err == nil || !strings.Contains(err.Error(), "paddock.env:2: the line sets no variable") || strings.Contains(err.Error(), "sk-made-up") {
		t.Errorf("got %v", err)
	}
}

func TestMissingEnvFileStopsOnlyTheService(t *testing.T) {
	t.Parallel()
	cfg, err := withEnvFile(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if err := cfg.CheckServe(); err == nil || !strings.Contains(err.Error(), "env_file cannot be read: no such file") {
		t.Errorf("got %v", err)
	}
}
