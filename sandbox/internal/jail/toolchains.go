package jail

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// toolchains returns the files of the toolchains on the service's PATH, so that a name means the same
// program inside as outside. It follows no link that a sandbox could have made.
func (p *pathLists) toolchains() []hostPath {
	var paths []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !subpath.WithinAny(dir, []string{"/usr", "/bin", "/sbin", p.workspace}) {
			paths = append(paths, toolchain(dir)...)
		}
	}
	return slices.DeleteFunc(resolveAll(paths), func(path hostPath) bool {
		return subpath.Within(path.real, p.workspace) || path.leaves(p.workspace) || refuseSteered(path, p.write) != nil || withinAny(path.real, p.stores)
	})
}

// toolchain returns what the programs in a directory of PATH need, if that is a toolchain's own. Any
// other may hold somebody's scripts, and their secrets.
func toolchain(dir string) []string {
	prefix := filepath.Dir(dir)
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(prefix, name))
		return err == nil
	}
	switch name := filepath.Base(dir); {
	case name == "shims" && has("versions"): // pyenv, rbenv and nodenv
		return installation(filepath.Join(dir, "program"))
	case name != "bin" || filepath.Base(prefix) == ".local" || has("conda-meta") || slices.Contains(ownHomes(), prefix):
		return nil
	case has("bin/rustup") && RustupHome() != "":
		return []string{dir, RustupHome()}
	case has("include/node"), has("pkg/tool"): // Node, as nvm installs it, and Go
		return installation(filepath.Join(dir, "program"))
	case has("bin/java") && has("release"):
		return under(prefix, "bin", "lib", "include", "jmods", "jre", "release", "conf/security", "conf/logging.properties")
	}
	return nil
}

// RustupHome returns where rustup keeps the toolchains of the service's user, or "" if it has none.
func RustupHome() string {
	dir := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))
	if _, err := os.Stat(filepath.Join(dir, "toolchains")); err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}
