package jail

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

const (
	maxGitConfig     = 1 << 20
	maxIncluded      = 32
	gitConfigTimeout = 30 * time.Second
)

// namedByConfig returns what a repository's configuration makes git run or load from elsewhere: the
// directories that core.hooksPath names, and the files that it includes, whatever their conditions.
func namedByConfig(config, checkout string) (hooks, included []string, err error) {
	files := []string{config}
	for i := 0; i < len(files); i++ { // files grows
		if i > maxIncluded {
			return nil, nil, fmt.Errorf("%s includes more than %d files, too many to protect: include fewer", config, maxIncluded)
		}
		settings, err := readGitConfig(files[i])
		if err != nil {
			return nil, nil, fmt.Errorf("cannot tell which hooks %s names, so they cannot be protected: %w", files[i], err)
		}
		for _, s := range settings {
			switch {
			case s.name == "core.worktree": // a submodule's, which git writes first
				checkout = expandGitPath(s.value, filepath.Dir(config))
			case s.name == "core.hookspath":
				// Protecting a directory that contains the checkout would leave nothing writable.
				if dir := expandGitPath(s.value, checkout); !subpath.Within(checkout, dir) {
					hooks = append(hooks, dir)
				}
			case s.name == "include.path", strings.HasPrefix(s.name, "includeif.") && strings.HasSuffix(s.name, ".path"):
				if file := expandGitPath(s.value, filepath.Dir(files[i])); !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return hooks, files[1:], nil
}

func expandGitPath(path, base string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join("/", os.Getenv("HOME"), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// gitSetting is one entry of a configuration file. The section and the key in name are in lower case.
type gitSetting struct{ name, value string }

// readGitConfig has git parse one file, and leaves out empty values. It returns nothing, and starts
// no process, for a file that is missing or has none of the keys that [namedByConfig] reads.
func readGitConfig(file string) ([]gitSetting, error) {
	text := readStart(file, maxGitConfig+1)
	if len(text) > maxGitConfig {
		return nil, fmt.Errorf("it is over %d KiB: shorten it", maxGitConfig>>10)
	}
	// A key can be neither quoted, escaped nor continued, so its name always appears whole.
	if lower := strings.ToLower(text); !strings.Contains(lower, "path") && !strings.Contains(lower, "worktree") {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), gitConfigTimeout)
	defer cancel()
	// Git gets only the text, and so neither opens the repository nor obeys any configuration.
	cmd := exec.CommandContext(ctx, "git", "config", "--file", "-", "--no-includes", "--null", "--list")
	cmd.Dir, cmd.Env = "/", []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + os.DevNull}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(text), &stderr
	listed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git config: %w %.200q: correct the file, or install git if it is missing", err, bytes.TrimSpace(stderr.Bytes()))
	}
	var settings []gitSetting
	for entry := range strings.SplitSeq(string(listed), "\x00") {
		if name, value, _ := strings.Cut(entry, "\n"); value != "" {
			settings = append(settings, gitSetting{name, value})
		}
	}
	return settings, nil
}
