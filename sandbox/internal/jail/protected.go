package jail

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/protected"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/run/agent"
)

const (
	// maxPointer bounds the files in which git names another path.
	maxPointer = 4 << 10
	// maxNesting is how far below the workspace other repositories are looked for.
	maxNesting = 3
)

// agentConfiguration lists what an agent that the service's user starts on the host would load.
func agentConfiguration() []string { return agentFiles(ownHomes()) }

// agentFiles lists every agent's configuration and credentials in homes, and where a variable has moved them.
func agentFiles(homes []string) []string {
	var paths []string
	for _, d := range agent.All() {
		for _, home := range homes {
			paths = append(paths, under(home, d.Paths.Home...)...)
		}
		if dir := os.Getenv(d.Paths.HomeVariable); filepath.IsAbs(dir) {
			paths = append(paths, dir)
		}
	}
	return paths
}

// listedPaths places the protected names in the workspace and, if they count anywhere, in each directory above it.
func listedPaths(workspace string) []string {
	var paths []string
	for _, p := range protected.Paths() {
		paths = append(paths, under(workspace, p.Unwritable()...)...)
		for dir := filepath.Dir(workspace); p.Anywhere && dir != "/"; dir = filepath.Dir(dir) {
			paths = append(paths, under(dir, p.Unwritable()...)...)
		}
	}
	return paths
}

// protectedPaths lists what programs on the host load and run from a directory in which someone
// works. The swept ones are removed after each command instead, since git would take a placeholder for the real thing.
func protectedPaths(workspace string) (frozen, swept []string, err error) {
	frozen = listedPaths(workspace)

	// With these, git would take the workspace for a bare repository and obey its config.
	swept = under(workspace, "HEAD", "objects", "refs")
	ifPresent := under(workspace, "config", "hooks")
	for _, dir := range gitDirs(workspace) {
		frozen = append(frozen, under(dir, "hooks", "config")...)
		swept = append(swept, under(dir, "commondir", "config.worktree")...)
		hooks, included, err := namedByConfig(filepath.Join(dir, "config"), checkoutOf(dir, workspace))
		if err != nil {
			return nil, nil, err
		}
		frozen, swept = append(frozen, hooks...), append(swept, included...)
		for _, worktree := range children(filepath.Join(dir, "worktrees")) {
			if !subpath.Within(readPointer(filepath.Join(worktree, "gitdir"), ""), workspace) {
				frozen = append(frozen, worktree) // git would prune it, since its checkout is out of sight
			}
			swept = append(swept, under(worktree, "commondir", "gitdir", "config.worktree")...)
		}
	}
	for _, path := range slices.Concat(swept, ifPresent) {
		if _, err := os.Lstat(path); err == nil {
			frozen = append(frozen, path)
		}
	}
	return append(frozen, linksBelow(frozen, workspace)...), swept, nil
}

// linksBelow finds the links in the workspace's protected directories, such as a hook that is a link
// to a script elsewhere, so that their targets are protected too.
func linksBelow(dirs []string, workspace string) []string {
	var links []string
	for _, dir := range dirs {
		name := filepath.Base(dir)
		ownedByProject := filepath.Dir(dir) == workspace && !strings.HasPrefix(name, ".")
		if ownedByProject || !subpath.Within(dir, workspace) && name != "hooks" {
			continue
		}
		_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeSymlink != 0 {
				links = append(links, path)
			}
			return nil
		})
	}
	return links
}

// gitDirs lists the git directories that serve the workspace, its submodules and the repositories
// nested in it. If .git is a file, the paths "below" it make that file unwritable.
func gitDirs(workspace string) []string {
	dirs := []string{filepath.Join(workspace, ".git")}
	if shared := sharedGitDir(workspace); shared != "" {
		dirs = append(dirs, shared)
	} else if own := readPointer(dirs[0], "gitdir: "); own != "" {
		dirs = append(dirs, own)
	}
	dirs = append(dirs, nestedGitDirs(workspace, maxNesting)...)
	for _, dir := range dirs {
		dirs = append(dirs, submoduleDirs(filepath.Join(dir, "modules"))...)
	}
	return dirs
}

// nestedGitDirs finds each .git in the directories up to depth levels below parent.
func nestedGitDirs(parent string, depth int) []string {
	var dirs []string
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == ".git" || entry.Name() == "node_modules" {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			dirs = append(dirs, filepath.Join(dir, ".git"))
		}
		if depth > 1 {
			dirs = append(dirs, nestedGitDirs(dir, depth-1)...)
		}
	}
	return dirs
}

// checkoutOf returns the directory in which the hooks of a git directory run.
func checkoutOf(gitDir, workspace string) string {
	if filepath.Base(gitDir) == ".git" && subpath.Within(gitDir, workspace) {
		return filepath.Dir(gitDir)
	}
	return workspace
}

func submoduleDirs(parent string) []string {
	var dirs []string
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if !entry.IsDir() {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err == nil {
			dirs = append(dirs, dir)
			dir = filepath.Join(dir, "modules")
		}
		dirs = append(dirs, submoduleDirs(dir)...)
	}
	return dirs
}

// sharedGitDir returns the main repository's git directory if workspace is a linked worktree. The
// repository must name the worktree in turn, or a forged .git file could open any other repository.
func sharedGitDir(workspace string) string {
	dotGit := filepath.Join(workspace, ".git")
	own := readPointer(dotGit, "gitdir: ")
	if filepath.Base(filepath.Dir(own)) != "worktrees" || readPointer(filepath.Join(own, "gitdir"), "") != dotGit {
		return ""
	}
	shared := filepath.Dir(filepath.Dir(own))
	if !resolve(filepath.Join(shared, "HEAD")).exists() {
		return ""
	}
	return shared
}

// readPointer returns the real path that file names after prefix, or "" if it names none.
func readPointer(file, prefix string) string {
	target, ok := strings.CutPrefix(firstLine(file), prefix)
	if !ok || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(file) + "/" + target
	}
	return resolve(target).real
}

// firstLine is empty unless path is a regular file.
func firstLine(path string) string {
	line, _, _ := strings.Cut(readStart(path, maxPointer), "\n")
	return strings.TrimSpace(line)
}

// readStart is empty unless path is a regular file.
func readStart(path string, limit int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(start)
}
