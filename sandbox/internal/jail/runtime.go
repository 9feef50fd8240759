package jail

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// minimum finds the least that programs need in order to start: the loader, the libraries, a script's
// interpreter, and an installation that has a directory of its own.
type minimum struct {
	*pathLists
	aliases     []string
	system      []hostPath
	libraryDirs []string
	seen        map[string]bool
	paths       []hostPath
	// executable are the files and directories from which a program may be run.
	executable []string
}

// findMinimum finds what to show instead of the system directories.
func findMinimum(lists *pathLists, config Config) *minimum {
	m := &minimum{pathLists: lists, system: resolveAll(systemPaths()), libraryDirs: libraryDirs(), seen: map[string]bool{}}
	for _, alias := range config.Box.Aliases {
		m.aliases = append(m.aliases, filepath.Base(alias))
	}
	m.paths = resolveAll(under("/", "etc/ld.so.cache", "etc/localtime", "etc/ssl/openssl.cnf", "usr/lib/ssl/openssl.cnf"))
	if self, err := os.Executable(); err == nil { // a release needs nothing, but a build with cgo does
		m.addLibraries(self, true)
	}
	for _, name := range config.Programs {
		m.addProgram(name, true)
	}
	entries, _ := resolveList("exec", config.Box.Exec, m.workspace) // grantBox reports what is wrong with them
	for _, entry := range entries {
		if !entry.mode.IsDir() {
			m.addProgram(entry.real, true)
			continue
		}
		// Nobody can say what the programs in a directory will need.
		m.executable = append(m.executable, entry.real)
		m.paths = append(m.paths, resolveAll(under("/", "lib", "lib64", "usr/lib", "usr/lib64", "usr/local/lib", "etc/alternatives"))...)
		m.addProgram("/usr/bin/env", true)
	}
	return m
}

// admit adds a path that a program needs, and reports whether it is new. A file in the workspace
// could name any file of the host, so an untrusted path counts only in a system directory.
func (m *minimum) admit(path hostPath, trusted bool) bool {
	if !path.mode.IsRegular() || !path.exists() || path.leaves(m.workspace) || !trusted && !withinAny(path.real, m.system) {
		return false
	}
	if !subpath.Within(path.real, m.workspace) {
		m.paths = append(m.paths, path)
	}
	first := !m.seen[path.real]
	m.seen[path.real] = true
	return first
}

func (m *minimum) addProgram(name string, trusted bool) {
	program := m.find(name)
	if slices.Contains(m.aliases, filepath.Base(name)) && !subpath.Within(program.real, m.workspace) || !m.admit(program, trusted) {
		return
	}
	m.executable = append(m.executable, program.real)
	if trusted = trusted && !subpath.Within(program.real, m.workspace); trusted {
		for _, dir := range ownInstallation(program.real) {
			m.paths, m.executable = append(m.paths, resolve(dir)), append(m.executable, dir)
		}
	}
	line := firstLine(program.real)
	if next := interpreter(line); next != "" {
		m.addProgram(strings.Fields(line[len("#!"):])[0], trusted)
		m.addProgram(next, trusted)
		return
	}
	m.addLibraries(program.real, trusted)
}

// ownInstallation is [installation], unless that would be the system's.
func ownInstallation(program string) []string {
	switch filepath.Dir(program) {
	case "/bin", "/usr/bin", "/usr/local/bin":
		if name := filepath.Base(program); name == "node" || name == "nodejs" {
			return []string{"/usr/share/nodejs"} // Debian keeps parts of Node itself there
		}
		return nil
	}
	return installation(program)
}

func (m *minimum) addLibraries(file string, trusted bool) {
	loader, needed, dirs := dynamicNeeds(file)
	if path := resolve(loader); loader != "" && m.admit(path, trusted) {
		m.executable = append(m.executable, path.real)
	}
	for _, name := range needed {
		for _, dir := range slices.Concat(dirs, m.libraryDirs) {
			if library := resolve(filepath.Join(dir, name)); library.exists() && m.admit(library, trusted) {
				m.addLibraries(library.real, trusted && !subpath.Within(library.real, m.workspace))
			}
		}
	}
}

// dynamicNeeds reads an ELF file's loader, its libraries and the directories that it names for them.
func dynamicNeeds(path string) (loader string, needed, dirs []string) {
	defer func() { _ = recover() }() // the parser is not proof against a malformed file, which then needs nothing
	file, err := elf.Open(path)
	if err != nil {
		return "", nil, nil
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name := make([]byte, min(segment.Filesz, maxPointer))
			n, _ := segment.ReadAt(name, 0)
			loader, _, _ = strings.Cut(string(name[:n]), "\x00")
		}
	}
	needed, _ = file.ImportedLibraries()
	for _, tag := range []elf.DynTag{elf.DT_RUNPATH, elf.DT_RPATH} {
		lists, _ := file.DynString(tag)
		for _, list := range lists {
			dirs = append(dirs, filepath.SplitList(strings.ReplaceAll(list, "$ORIGIN", filepath.Dir(path)))...)
		}
	}
	return loader, needed, dirs
}

// libraryDirs lists where the loader looks.
func libraryDirs() []string {
	dirs := under("/", "lib", "lib64", "usr/lib", "usr/lib64", "usr/local/lib")
	for _, file := range append(children("/etc/ld.so.conf.d"), "/etc/ld.so.conf") {
		text, _ := os.ReadFile(file) // a system need not have one
		for line := range strings.Lines(string(text)) {
			if dir := strings.TrimSpace(line); filepath.IsAbs(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
