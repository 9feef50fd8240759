package jail

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/run/agent"
)

// maxInterpreters is as far as the kernel follows one script to the next.
const maxInterpreters = 4

// installations returns what the programs need in order to start: each one's own files, and those of
// its interpreter. A bare name is looked up on the service's PATH, which no role can set. Nothing in
// the workspace is followed, since its links and scripts could name any file of the host.
func (p *pathLists) installations(programs []string) []hostPath {
	var paths []hostPath
	for _, name := range programs {
		for range maxInterpreters {
			path, err := exec.LookPath(name)
			if err != nil || !filepath.IsAbs(path) {
				break
			}
			program := resolve(path)
			if subpath.Within(program.real, p.workspace) || program.leaves(p.workspace) || p.isCredential(program.real) {
				break
			}
			paths = append(paths, program)
			paths = append(paths, resolveAll(installation(program.real))...)
			name = interpreter(firstLine(program.real))
		}
	}
	return paths
}

// isCredential keeps a secret that happens to be executable from being opened as a program. Agents
// install themselves beside their credentials, in directories that hold none.
func (p *pathLists) isCredential(path string) bool {
	return withinAny(path, p.stores) && !inAgentInstallation(path)
}

func inAgentInstallation(path string) bool {
	return slices.ContainsFunc(agent.All(), func(d agent.Descriptor) bool {
		return slices.ContainsFunc(d.Paths.Installed, func(dir string) bool { return strings.Contains(path, "/"+dir+"/") })
	})
}

// installation recognises the usual layouts around a program. It never returns a whole prefix, which
// may be a home directory or hold an application's data.
func installation(program string) []string {
	if before, _, ok := strings.Cut(program, "/node_modules/"); ok {
		return []string{before + "/node_modules"}
	}
	dir := filepath.Dir(program)
	prefix := filepath.Dir(dir)
	switch filepath.Base(dir) {
	case "shims": // pyenv, rbenv and their like
		return under(prefix, "shims", "bin", "libexec", "plugins", "version", "versions", "installs", "pyenv.d", "rbenv.d")
	case "bin":
		if slices.Contains(allHomes(), prefix) {
			return nil
		}
		paths := under(prefix, "bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
		if resolve(filepath.Join(prefix, "pkg", "tool")).exists() { // a Go toolchain
			paths = append(paths, under(prefix, "pkg", "src", "go.env", "VERSION")...)
		}
		return paths
	}
	return nil
}

// interpreter returns the program that a script's first line names, or "".
func interpreter(line string) string {
	command, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return ""
	}
	for word := range strings.FieldsSeq(command) {
		if filepath.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}
