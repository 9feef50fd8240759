package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

// Each recipe stands alone: its operator's file, or else the page's first, is enough to serve, and no file gets a warning.
func TestRecipesAreCompleteFiles(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "app.pem"), nil, 0o600))
	secrets := "PADDOCK_WEBHOOK_SECRET=made-up\nANTHROPIC_API_KEY=made-up\nOPENAI_API_KEY=made-up\nNPM_TOKEN=made-up\n"
	must(t, os.WriteFile(filepath.Join(dir, "paddock.env"), []byte(secrets), 0o600))
	load := func(t *testing.T, text string) *Config {
		t.Helper()
		path := filepath.Join(dir, "paddock.yml")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		c, err := Load(path)
		must(t, err)
		must(t, c.CheckServe())
		warnings, _ := c.Review()
		must(t, roles.Problems(warnings).Err())
		return c
	}

	recipes := strings.Split(string(page), "\n## ")
	usual := load(t, examplesIn([]byte(recipes[0]))[0].text)
	for _, recipe := range recipes[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) {
			c, files := usual, examplesIn([]byte(recipe))
			if len(files) == 0 {
				t.Fatal("it has no file")
			}
			for _, file := range files {
				switch place, _, _ := strings.Cut(file.text, "\n"); place {
				case "# paddock.yml":
					c = load(t, file.text)
				case "# .github/paddock.yml":
					set, err := c.Roles.Apply(roles.File{Name: ".github/paddock.yml", Data: []byte(file.text)})
					must(t, err)
					must(t, roles.Problems(c.ReviewLayer(set)).Err())
				default:
					t.Errorf("a file starts with %q, and not with a comment that says where it goes", place)
				}
			}
		})
	}
}
