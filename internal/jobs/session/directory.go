package session

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/record"
)

// directory holds a session's files on its worker.
type directory string

func (w *Worker) directory(id string) directory {
	return directory(filepath.Join(w.Settings.SessionsDir, id))
}

const (
	workName, tempName, verificationName = "work", "tmp", "v"
	// lowerName links to the prepared workspace that the session's is laid over, and heldName to one that is
	// being read or written.
	lowerName, heldName = "lower", "held"
	// movedName marks a workspace that its sandboxes see at [Worker.commonPath].
	movedName = "moved"
	// identityName has the workspace's name, and endedName the run whose agent has ended there.
	identityName, endedName = "workspace", "ended.json"
)

func (d directory) path(name string) string { return filepath.Join(string(d), name) }

// marked is true unless the name is known to be absent.
func (d directory) marked(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil || ignoreAbsent(err) != nil
}

func (d directory) workspace() string { return d.path(workName) }
func (d directory) temp() string      { return d.path(tempName) }
func (d directory) remove() error     { return purge.Tree(string(d)) }

// reset leaves nothing but an empty temp.
func (d directory) reset() error {
	if err := d.remove(); err != nil {
		return err
	}
	return os.MkdirAll(d.temp(), 0o700)
}

// verification is laid out as the session's own is.
func (d directory) verification() directory { return directory(d.path(verificationName)) }

// name gives a new workspace its name, for [record.Work].
func (d directory) name() (string, error) {
	name := rand.Text()
	return name, writeDurably(d.path(identityName), []byte(name))
}

func writeDurably(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// noteEndedRun keeps a run whose agent has ended beside its workspace, and returns it with the workspace's new name.
func (d directory) noteEndedRun(run record.Run) (record.Run, error) {
	run.Work.Workspace += record.EndedSuffix
	content, err := json.Marshal(run)
	if err != nil {
		return run, err
	}
	return run, writeDurably(d.path(endedName), content)
}

// endedRun returns the run that was noted for the stored one's workspace and latest turn, or nil.
func (d directory) endedRun(stored record.Run) (*record.Run, error) {
	work := stored.Work
	content, err := os.ReadFile(d.path(endedName))
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	var run record.Run
	// A note is whole before a record has the new name. Until then a crash may have cut it short.
	if err := json.Unmarshal(content, &run); err != nil && strings.HasSuffix(work.Workspace, record.EndedSuffix) {
		return nil, fmt.Errorf("read %s: %w", d.path(endedName), err)
	}
	if run.Continued != stored.Continued || run.Work.Workspace != strings.TrimSuffix(work.Workspace, record.EndedSuffix)+record.EndedSuffix {
		return nil, nil
	}
	return &run, nil
}

// has reports whether this is the directory in which the work was done. It may be that of an earlier turn
// that was interrupted, which must not pass for what the agent finished on another worker.
func (d directory) has(run record.Run) (bool, error) {
	name, err := os.ReadFile(d.path(identityName))
	if err != nil {
		return false, ignoreAbsent(err)
	}
	ended, err := d.endedRun(run)
	return ended != nil || string(name) == run.Work.Workspace, err
}

// ignoreAbsent drops an error which says only that a file, or the directory itself, is not there.
func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
