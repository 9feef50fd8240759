package session

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/record"
)

// directory holds a session's files on its worker.
type directory string

func (w *Worker) directory(id string) directory {
	return directory(filepath.Join(w.Settings.SessionsDir, id))
}

func (d directory) workspace() string { return filepath.Join(string(d), "work") }
func (d directory) temp() string      { return filepath.Join(string(d), "tmp") }
func (d directory) remove() error     { return purge.Tree(string(d)) }

func (d directory) nameFile() string { return filepath.Join(string(d), "workspace") }

func (d directory) endFile() string { return filepath.Join(string(d), "ended.json") }

// name gives a new workspace its name, for [record.Work].
func (d directory) name() (string, error) {
	name := rand.Text()
	return name, writeDurably(d.nameFile(), []byte(name))
}

func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// endedSuffix is added to a workspace's name when its agent has ended. A copy of the directory that was
// made before then cannot pass for the finished work.
const endedSuffix = "-ended"

// noteEndedRun keeps a run whose agent has ended beside its workspace, and returns it with the workspace's new name.
func (d directory) noteEndedRun(run record.Run) (record.Run, error) {
	run.Work.Workspace += endedSuffix
	content, err := json.Marshal(run)
	if err != nil {
		return run, err
	}
	return run, writeDurably(d.endFile(), content)
}

// endedRun returns the run that was noted for the workspace of work, if one was.
func (d directory) endedRun(work record.Work) (run record.Run, ok bool) {
	content, err := os.ReadFile(d.endFile())
	ok = err == nil && json.Unmarshal(content, &run) == nil && run.Work.Workspace == strings.TrimSuffix(work.Workspace, endedSuffix)+endedSuffix
	return run, ok
}

// has reports whether the directory holds the workspace of work. It may hold that of an earlier turn
// that was interrupted, which must not pass for what the agent finished on another worker.
func (d directory) has(work record.Work) (bool, error) {
	name, err := os.ReadFile(d.nameFile())
	if err == nil {
		_, err = os.Stat(d.workspace())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	_, ended := d.endedRun(work)
	return err == nil && (ended || string(name) == work.Workspace), err
}
