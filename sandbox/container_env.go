package sandbox

import (
	"path"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

// overImage merges env with an image's own variables. Env wins, except that the image's PATH replaces
// the usual one, and that lists of options are joined.
func overImage(image, env []string) []string {
	merged := environ.Override(moveCaches(image), env)
	if own := environ.Value(image, "PATH"); own != "" && environ.Value(env, "PATH") == docker.UsualPath {
		merged = environ.With(merged, "PATH", own)
	}
	for _, name := range []string{"NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "MAVEN_OPTS", "GRADLE_OPTS"} {
		if own, ours := environ.Value(image, name), environ.Value(env, name); own != "" && ours != "" {
			merged = environ.With(merged, name, own+" "+ours)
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
		old := environ.Value(image, name)
		if !path.IsAbs(old) || subpath.Within(old, docker.Temp) {
			continue
		}
		dir := path.Join(docker.Home, ".cache", strings.ToLower(name))
		switch name {
		case "GOPATH":
			dir += ":" + old
		case "GEM_HOME":
			// A last entry that is empty stands for Ruby's own directories.
			moved = environ.With(moved, "GEM_PATH", old+":"+environ.Value(image, "GEM_PATH"))
		}
		moved = environ.With(moved, name, dir)
	}
	return moved
}
