package jail

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// FuzzGitSettings has git write a path, and requires it to be read back.
func FuzzGitSettings(f *testing.F) {
	git := testenv.Program(f, "git")
	for _, seed := range []string{".husky/_", "my hooks", "a#b;c", `say "so"`, `back\slash`, "[a]=b", "é"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		gitSettings(path) // must not panic
		if path == "" || path != strings.TrimSpace(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return
		}
		file := filepath.Join(t.TempDir(), "config")
		if output, err := exec.Command(git, "config", "--file", file, "--", "core.hooksPath", path).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		text, _ := os.ReadFile(file)
		if got := gitSettings(string(text)); !slices.Equal(got, []gitSetting{{"core.hookspath", path}}) {
			t.Errorf("git wrote %q for %q, which is read as %q", text, path, got)
		}
	})
}
