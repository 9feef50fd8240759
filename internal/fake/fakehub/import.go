package fakehub

import (
	"io/fs"
	"os"
	"path/filepath"
)

// GitDir returns the bare repository, for a caller that fills it with git itself. That sends no deliveries.
func (r *Repo) GitDir() string { return r.dir }

// AdoptLFS serves the large files that git-lfs has stored in [Repo.GitDir].
func (r *Repo) AdoptLFS() error {
	stored, err := fs.Glob(os.DirFS(r.lfsPath("")), "objects/*/*/*")
	if err != nil {
		return err
	}
	for _, name := range stored {
		if err := os.Rename(r.lfsPath(name), r.lfsPath(filepath.Base(name))); err != nil {
			return err
		}
	}
	return nil
}
