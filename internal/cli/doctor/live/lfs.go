package live

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/paddock-app/paddock/internal/git/lfs"
)

// largeFile is the content of the run's Git LFS file.
func largeFile(t *trial) string { return "The Git LFS file of " + t.name + ".\n" }

// tryLFSUpload assumes that the Git LFS server takes an upload from Paddock's own client.
func tryLFSUpload(ctx context.Context, t *trial) error {
	content := largeFile(t)
	object := lfs.Object{OID: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Size: int64(len(content))}
	archive, err := archiveOf(object, content)
	if err != nil {
		return err
	}
	t.awaitTurn(ctx)
	server := lfs.Server{URL: t.repo.Remote().LFSURL(), Token: t.repo.Token, Transport: t.repo.LFSTransport()}
	upload, err := server.Offer(ctx, t.name, []lfs.Object{object})
	if err == nil {
		err = upload.Send(ctx, archive)
	}
	if err != nil {
		return err
	}
	t.made.pointer = fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", object.OID, object.Size)
	t.log.holds("lfs upload", "a file of %d bytes was taken", object.Size)
	return nil
}

func archiveOf(object lfs.Object, content string) (*bytes.Buffer, error) {
	dir, err := os.MkdirTemp("", "paddock-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	parent, archive := path.Join("lfs/objects", object.OID[:2], object.OID[2:4]), new(bytes.Buffer)
	return archive, errors.Join(root.MkdirAll(parent, 0o700), root.WriteFile(path.Join(parent, object.OID), []byte(content), 0o600),
		lfs.WriteArchive(archive, root, []lfs.Object{object}))
}
