package workspace

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
)

// maxMoved is the most files in which a commit may differ from a prepared workspace that is moved to it.
const maxMoved = 2000

// Loan is a clone that has been lent its history, and has no files yet.
type Loan struct {
	Clone
	mirror *Mirror
	// repo has all of that history.
	repo repository
	tags []tag
}

// Lend begins to create c, as [Mirror.Clone] does.
func (m *Mirror) Lend(ctx context.Context, c Clone) (*Loan, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(c.Dir); len(entries) > 0 {
		return nil, fmt.Errorf("cannot clone into %s: it is not empty", c.Dir)
	}
	tags, err := m.lender().lend(ctx, c)
	if err != nil {
		return nil, m.repairer().ifDamaged(ctx, fmt.Errorf("gather the history of %s: %w", c.Start, err))
	}
	return &Loan{Clone: c, mirror: m, repo: m.repo, tags: tags}, nil
}

// Needs returns what the clone's commit needs.
func (l *Loan) Needs(ctx context.Context) (Needs, error) { return l.repo.needs(ctx, l.Start) }

// Has reports whether a commit is known to be in the clone's history.
func (l *Loan) Has(ctx context.Context, commit string) bool {
	if commit == l.Start || commit == l.BaseCommit {
		return true
	}
	if validateCommit(commit) != nil {
		return false
	}
	beyond, err := l.repo.output(ctx, "rev-list", "--max-count=1", commit, "--not", l.Start, l.BaseCommit)
	return err == nil && beyond == ""
}

// Difference is a path at which two commits differ.
type Difference struct {
	Path string
	// Edit says that only a plain file's content differs.
	Edit bool
	// Special says that only a fresh checkout is sure to get it right.
	Special bool
}

// DifferencesFrom compares the clone's commit with one that it has.
func (l *Loan) DifferencesFrom(ctx context.Context, commit string) ([]Difference, error) {
	if commit == l.Start {
		return nil, nil
	}
	found, err := parseChanges(l.repo.output(ctx, "diff-tree", "-r", "-z", "--no-renames", commit, l.Start))
	if err != nil {
		return nil, err
	}
	if len(found) > maxMoved {
		return []Difference{{Path: found[0].path, Special: true}}, nil
	}
	// With such lines a file may or may not need the filter that .gitattributes gives it.
	listing, err := l.repo.output(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--text", "-G", "\r|\\$Id", commit, l.Start)
	if err != nil {
		return nil, err
	}
	const plain, link, submodule = 0o100000, 0o120000, 0o160000
	unclean := strings.Split(listing, "\x00")
	changes := make([]Difference, len(found))
	for i, c := range found {
		masked := slices.ContainsFunc(l.masked(), func(dir string) bool {
			return subpath.Within("/"+c.path, "/"+dir) || subpath.Within("/"+dir, "/"+c.path)
		})
		changes[i] = Difference{
			Path: c.path, Edit: c.was.mode == c.now.mode && c.now.mode&link == plain,
			Special: masked || c.was.mode == submodule || c.now.mode == submodule || slices.Contains(unclean, c.path) ||
				slices.Contains([]string{".gitattributes", ".gitmodules"}, path.Base(c.path)),
		}
	}
	return changes, nil
}

// ownFiles returns the files of a new git directory that belong to one session, by name. config lacks its branches.
func (l *Loan) ownFiles(config string) map[string]string {
	return map[string]string{
		"HEAD":        l.head(),
		"config":      config + strings.Join(l.branchConfig(), ""),
		"packed-refs": l.packedRefs(l.tags),

		"objects/info/alternates":  l.Dir + ObjectsSuffix + "\n",
		"refs/remotes/origin/HEAD": "ref: refs/remotes/origin/" + l.Base + "\n",
	}
}

// IsSessionFile reports whether a path in a clone is one that a prepared workspace must not have.
func IsSessionFile(path string) bool {
	name, inGit := strings.CutPrefix(path, ".git/")
	return inGit && slices.Contains([]string{
		"HEAD", "config", "packed-refs", "objects/info/alternates", "refs/remotes/origin/HEAD", "logs", "ORIG_HEAD",
	}, name)
}

// Adopt makes the clone of the prepared workspace in the directory prepared, whose git settings were config.
// The clone's own directory holds a copy of that, or else is to be laid over it. [Mirror.Move] must follow.
func (l *Loan) Adopt(prepared, config string) error {
	files := l.ownFiles(config)
	// Git does not trust the times of files that are as new as its index, so a new copy saves reading them.
	index, err := readInside(prepared, ".git/index", 1<<30)
	if err != nil {
		return err
	}
	files["index"] = index
	if err := os.MkdirAll(l.Dir, 0o755); err != nil {
		return err
	}
	tree, err := os.OpenRoot(l.Dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	for name, content := range files {
		name = path.Join(".git", name)
		if err := errors.Join(tree.MkdirAll(path.Dir(name), 0o755), tree.WriteFile(name, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// ErrHistoryChanged says that more than files and settings have been changed in a clone.
var ErrHistoryChanged = errors.New("it changes the clone's branches or commits")

// SharedConfig returns the clone's git settings without its branches. It gives [ErrHistoryChanged] if those
// are not as they were lent, or if anything has been fetched.
func (l *Loan) SharedConfig() (string, error) {
	own := l.ownFiles("")
	for _, name := range []string{"HEAD", "packed-refs"} {
		if content, _ := readInside(l.Dir, ".git/"+name, len(own[name])+1); content != own[name] {
			return "", ErrHistoryChanged
		}
	}
	for _, dir := range []string{"refs", "worktrees", "FETCH_HEAD", "objects/pack"} {
		err := filepath.WalkDir(filepath.Join(l.Dir, ".git", dir), func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !IsSessionFile(file[len(l.Dir)+1:]) {
				return ErrHistoryChanged
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	const maxConfigBytes = 1 << 20
	config, err := readInside(l.Dir, ".git/config", maxConfigBytes)
	for _, section := range l.branchConfig() {
		before, after, found := strings.Cut(config, section)
		if err == nil && (!found || strings.HasPrefix(after, "\t") || len(config) == maxConfigBytes) {
			return "", ErrHistoryChanged
		}
		config = before + after
	}
	return config, err
}

// Files returns how many a new clone has checked out.
func (c Clone) Files() int64 {
	const headerBytes = 12 // a signature, a version and the count
	if header, _ := readInside(c.Dir, ".git/index", headerBytes); len(header) == headerBytes {
		return int64(binary.BigEndian.Uint32([]byte(header[8:])))
	}
	return 0
}

// readInside returns the start of a plain file in a tree.
func readInside(dir, name string, limit int) (string, error) {
	tree, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer tree.Close()
	info, err := tree.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return "", errors.Join(fmt.Errorf("%s is not a plain file", name), err)
	}
	file, err := tree.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content := make([]byte, min(info.Size(), int64(limit)))
	_, err = io.ReadFull(file, content)
	return string(content), err
}
