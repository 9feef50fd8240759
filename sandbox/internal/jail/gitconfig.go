package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxGitConfig = 1 << 20
	// maxIncluded ends a cycle of includes.
	maxIncluded = 32
)

// namedByConfig returns what a repository's configuration makes git run or load from elsewhere: the
// directories that core.hooksPath names, and the files that it includes, whatever their conditions.
func namedByConfig(config, checkout string) (hooks, included []string) {
	files := []string{config}
	for i := 0; i < len(files) && i < maxIncluded; i++ { // files grows
		for _, s := range gitSettings(readStart(files[i], maxGitConfig)) {
			switch s.name {
			case "core.worktree": // a submodule's, which git writes first
				checkout = expandGitPath(s.value, filepath.Dir(config))
			case "core.hookspath":
				if dir := expandGitPath(s.value, checkout); !within(checkout, dir) { // or nothing could be written
					hooks = append(hooks, dir)
				}
			case "include.path", "includeif.path":
				if file := expandGitPath(s.value, filepath.Dir(files[i])); !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return hooks, files[1:]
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

// gitSetting's name is a section and a key in lower case, without any subsection.
type gitSetting struct{ name, value string }

// gitSettings reads settings in the form in which git writes them, one to a line, and skips empty ones.
func gitSettings(text string) []gitSetting {
	var settings []gitSetting
	section := ""
	for line := range strings.Lines(text) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			header, line, _ = strings.Cut(header, "]")
			section, _, _ = strings.Cut(header, " ")
		}
		key, raw, _ := strings.Cut(line, "=")
		if value := gitValue(raw); value != "" {
			settings = append(settings, gitSetting{strings.ToLower(section + "." + strings.TrimSpace(key)), value})
		}
	}
	return settings
}

// gitValue takes away a value's quotes, escapes and comment.
func gitValue(raw string) string {
	var value []byte
	for i, quoted := 0, false; i < len(raw) && (quoted || raw[i] != '#' && raw[i] != ';'); i++ {
		switch {
		case raw[i] == '"':
			quoted = !quoted
		case raw[i] == '\\' && i+1 < len(raw):
			i++
			fallthrough
		default:
			value = append(value, raw[i])
		}
	}
	return strings.TrimSpace(string(value))
}
