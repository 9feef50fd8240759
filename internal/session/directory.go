package session

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/purge"
	"github.com/paddock-app/paddock/internal/store"
)

// directory holds a session's files on its worker.
type directory string

func (h *Host) directory(id string) directory {
	return directory(filepath.Join(h.Config.SessionsDir(), id))
}

func (d directory) workspace() string { return filepath.Join(string(d), "work") }
func (d directory) temp() string      { return filepath.Join(string(d), "tmp") }
func (d directory) remove() error     { return purge.Tree(string(d)) }

func (d directory) nameFile() string { return filepath.Join(string(d), "workspace") }

// name gives the workspace a new name, for [store.Work].
func (d directory) name() (string, error) {
	name := rand.Text()
	file, err := os.Create(d.nameFile())
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(name)
	return name, errors.Join(err, file.Sync(), file.Close())
}

// has reports whether the directory holds the workspace of work. It may hold that of an earlier start
// that was interrupted, which must not pass for what the agent finished on another worker.
func (d directory) has(work store.Work) (bool, error) {
	name, err := os.ReadFile(d.nameFile())
	if err == nil || errors.Is(err, fs.ErrNotExist) { // The work of a store that predates names has none.
		_, err = os.Stat(d.workspace())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && string(name) == work.Workspace, err
}
