package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
)

// overImage merges env with an image's own variables. Env wins, except that the image's PATH replaces
// the usual one, and that lists of options are joined.
func overImage(image, env []string) []string {
	merged := docker.Override(moveCaches(image), env)
	if own := valueIn(image, "PATH"); own != "" && valueIn(env, "PATH") == docker.UsualPath {
		merged = withValue(merged, "PATH", own)
	}
	for _, name := range []string{"NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS"} {
		if own, ours := valueIn(image, name), valueIn(env, name); own != "" && ours != "" {
			merged = withValue(merged, name, own+" "+ours)
		}
	}
	return merged
}

// moveCaches points into the home directory those of an image's variables that name a place where a
// tool writes what it fetches, since the image is read-only. Go and Ruby still find what is installed there.
func moveCaches(image []string) []string {
	moved := image
	for _, name := range []string{
		"GOPATH", "GOMODCACHE", "GOCACHE", "CARGO_HOME", "CARGO_TARGET_DIR", "GRADLE_USER_HOME", "GEM_HOME", "BUNDLE_APP_CONFIG",
		"NPM_CONFIG_CACHE", "npm_config_cache", "YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER", "PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR",
		"COMPOSER_HOME", "COMPOSER_CACHE_DIR", "NUGET_PACKAGES", "DENO_DIR", "CCACHE_DIR", "XDG_CACHE_HOME",
	} {
		old := valueIn(image, name)
		if !path.IsAbs(old) || subpath.Within(old, docker.Temp) {
			continue
		}
		dir := path.Join(docker.Home, ".cache", strings.ToLower(name))
		switch name {
		case "GOPATH":
			dir += ":" + old
		case "GEM_HOME":
			// A last entry that is empty stands for Ruby's own directories.
			moved = withValue(moved, "GEM_PATH", old+":"+valueIn(image, "GEM_PATH"))
		}
		moved = withValue(moved, name, dir)
	}
	return moved
}

func valueIn(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func withValue(env []string, name, value string) []string {
	return docker.Override(env, []string{name + "=" + value})
}
