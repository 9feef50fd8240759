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
		if path == "" || path != strings.TrimSpace(path) || strings.ContainsFunc(path, unicode.IsControl) {
			return
		}
		file := filepath.Join(t.TempDir(), "config")
		if output, err := exec.Command(git, "config", "--file", file, "--", "core.hooksPath", path).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		text, _ := os.ReadFile(file)
		if got, err := readGitConfig(file); err != nil || !slices.Equal(got, []gitSetting{{"core.hookspath", path}}) {
			t.Errorf("git wrote %q for %q, which is read as %q (%v)", text, path, got, err)
		}
	})
}

func TestWhatAGitConfigurationNames(t *testing.T) {
	testenv.Program(t, "git")
	for name, test := range map[string]struct {
		config          string
		noGit           bool
		hooks, included []string
		refusal         string
	}{
		"a continued line":     {config: "[core]\nhooksPath = /my\\\nhooks\n", hooks: []string{"/myhooks"}},
		"a byte order mark":    {config: "\ufeff[CORE] HOOKSPATH = hooks ; why\n", hooks: []string{"/work/hooks"}},
		"a bracket in a name":  {config: "[includeIf \"gitdir:/[ab].c/\"]\npath = /absent/more\n", included: []string{"/absent/more"}},
		"an include of itself": {config: "[include]\npath = config\n"},
		"another section":      {config: "[submodule \"a\"]\npath = a\n"},
		"no path and no git":   {config: "[core]\nbare = false\n", noGit: true},
		"a path and no git":    {config: "[core]\nhooksPath = a\n", noGit: true, refusal: "executable file not found"},
		"a syntax error":       {config: "[core\nhooksPath = a\n", refusal: "bad config line"},
		"too long":             {config: strings.Repeat("\n", maxGitConfig+1), refusal: "shorten it"},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "config")
			if err := os.WriteFile(file, []byte(test.config), 0o600); err != nil {
				t.Fatal(err)
			}
			if test.noGit {
				t.Setenv("PATH", t.TempDir())
			}
			hooks, included, err := namedByConfig(file, "/work")
			if (err != nil) != (test.refusal != "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
				t.Fatalf("got %v, want the refusal %q", err, test.refusal)
			}
			if !slices.Equal(hooks, test.hooks) || !slices.Equal(included, test.included) {
				t.Errorf("got hooks %q and includes %q", hooks, included)
			}
		})
	}
}
