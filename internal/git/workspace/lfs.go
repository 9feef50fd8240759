package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/lfs"
)

// largeFile is a new Git LFS pointer, and a path that it has.
type largeFile struct {
	lfs.Object
	path string
}

type largeFiles []largeFile

// note adds a blob if it is a pointer.
func (l *largeFiles) note(path string, blob []byte) {
	if object, ok := lfs.ParsePointer(blob); ok {
		*l = append(*l, largeFile{object, path})
	}
}

func (l largeFiles) objects() []lfs.Object {
	var objects []lfs.Object
	seen := map[lfs.Object]bool{}
	for _, file := range l {
		if !seen[file.Object] {
			seen[file.Object], objects = true, append(objects, file.Object)
		}
	}
	return objects
}

// hold returns a [HeldError] for the files that match, if any do.
func (l largeFiles) hold(secrets *secret.Set, kind Kind, detail string, match func(lfs.Object) bool) error {
	var findings []Finding
	for _, file := range l {
		if match(file.Object) && len(findings) < maxFindings {
			findings = append(findings, Finding{Kind: kind, Path: secrets.Redact(file.path), Detail: detail})
		}
	}
	if findings == nil {
		return nil
	}
	return &HeldError{Findings: findings}
}

// HasLFS reports whether the clone may hold Git LFS objects.
func (c Clone) HasLFS() bool {
	_, err := os.Lstat(filepath.Join(c.Dir, ".git", "lfs", "objects"))
	return !errors.Is(err, fs.ErrNotExist)
}

// ArchiveLFS writes to w the clone's Git LFS objects to which its bundle has new pointers. It needs
// no remote, so that the objects are kept whatever becomes of the work.
func (m *Mirror) ArchiveLFS(ctx context.Context, c Clone, bundle io.Reader, w io.Writer) error {
	files, err := m.pointersIn(ctx, bundle)
	if _, unfit := errors.AsType[*HeldError](err); unfit {
		return nil // The check says why.
	}
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return nil
	}
	tree, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	gitDir, err := tree.OpenRoot(".git")
	if err != nil {
		return err
	}
	defer gitDir.Close()
	return lfs.WriteArchive(w, gitDir, files.objects())
}

func (m *Mirror) pointersIn(ctx context.Context, bundle io.Reader) (files largeFiles, err error) {
	q, err := m.newQuarantine()
	if err != nil {
		return nil, err
	}
	defer func() { _ = q.remove() }() // a later check clears what is left
	// The base that the bundle builds on may be newer than the mirror's, so nothing is verified.
	if err := q.openBundle(bundle, func(_ bundleHeader, pack *io.SectionReader) error { return q.index(ctx, m, pack) }); err != nil {
		return nil, err
	}
	objects, err := q.readObjects(ctx)
	if err != nil {
		return nil, err
	}
	defer objects.close()
	for _, id := range q.received {
		_, data, err := objects.read(id)
		if err != nil {
			return nil, err
		}
		files.note("", data)
	}
	return files, nil
}

// CheckLFS is the rest of [Mirror.Check], for the archive that goes with the bundle.
func (w *Work) CheckLFS(ctx context.Context, remote Remote, secrets *secret.Set, archive io.Reader) error {
	if len(w.large) == 0 {
		return nil
	}
	w.archived = map[lfs.Object]bool{}
	leaking := map[lfs.Object]bool{}
	err := lfs.ReadArchive(archive, func(object lfs.Object, content io.Reader) (err error) {
		w.archived[object] = true
		leaking[object], err = secrets.Scan(content)
		return err
	})
	if err != nil {
		return err
	}
	if err := w.large.hold(secrets, SecretInFile, "holds a real secret", func(o lfs.Object) bool { return leaking[o] }); err != nil {
		return err
	}
	elsewhere, err := w.usesOtherLFSServer(ctx, remote)
	if err != nil {
		return err
	}
	return w.large.hold(secrets, MissingObject, "belongs on the Git LFS server that .lfsconfig names, and Paddock uploads only to GitHub's",
		func(lfs.Object) bool { return elsewhere })
}

func (w *Work) usesOtherLFSServer(ctx context.Context, remote Remote) (bool, error) {
	listing, err := w.quarantine.list(ctx, "config", "--no-includes", "--blob", w.Head+":.lfsconfig",
		"--get-regexp", `^(lfs\.|remote\.origin\.lfs)(push)?url$`)
	if err != nil && !exitedWith(err, 1) { // 1: no such file or key
		return false, fmt.Errorf("read .lfsconfig: %w", err)
	}
	return slices.ContainsFunc(slices.Collect(strings.Lines(listing)), func(line string) bool {
		_, url, _ := strings.Cut(strings.TrimRight(line, "/\n"), " ")
		return !strings.EqualFold(url, remote.LFSURL())
	}), nil
}

// UploadLFS makes sure that the server has the object of every new pointer, and must come between
// [Work.CheckLFS] and the push. An object that nobody has gives a [HeldError].
func (w *Work) UploadLFS(ctx context.Context, server lfs.Server, branch string, secrets *secret.Set, archive io.Reader) error {
	if len(w.large) == 0 {
		return nil
	}
	upload, err := server.Offer(ctx, branch, w.large.objects())
	if refused, ok := errors.AsType[*lfs.RefusedError](err); ok {
		return &RefusedError{Message: refused.Error()}
	}
	if err != nil {
		return err
	}
	missing := func(o lfs.Object) bool { return upload.Wants(o) && !w.archived[o] }
	if err := w.large.hold(secrets, MissingObject, "is a Git LFS pointer to a file that neither the session nor GitHub has", missing); err != nil {
		return err
	}
	if err := upload.Send(ctx, archive); err != nil {
		return err
	}
	w.large = nil
	return nil
}

// LFSURL returns the address of the remote's own Git LFS server.
func (r Remote) LFSURL() string { return r.URL + "/info/lfs" }
