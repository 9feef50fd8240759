package lfs

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// MaxArchiveBytes bounds the objects that one session adds.
const MaxArchiveBytes = 1 << 30

// ErrTooLarge says that the objects are past [MaxArchiveBytes].
var ErrTooLarge = fmt.Errorf("the new Git LFS files are larger than %d GiB together: add them in several sessions", MaxArchiveBytes>>30)

// WriteArchive writes those of the objects that a git directory holds to w, as a tar file that can
// be unpacked in another. It trusts nothing in the directory, and leaves out what is not the object
// that its name says.
func WriteArchive(w io.Writer, gitDir *os.Root, objects []Object) error {
	archive, room := tar.NewWriter(w), int64(MaxArchiveBytes)
	for _, object := range objects {
		file, err := gitDir.OpenFile(object.path(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("read a Git LFS object: %w", err)
		}
		if err := errors.Join(add(archive, file, object, &room), file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}

func add(archive *tar.Writer, file *os.File, object Object, room *int64) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() != object.Size {
		return nil
	}
	if *room -= object.Size; *room < 0 {
		return ErrTooLarge
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, object.Size)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != object.OID {
		return nil
	}
	if err := archive.WriteHeader(&tar.Header{Name: object.path(), Size: object.Size, Mode: 0o644}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, object.Size)
	return err
}

// ReadArchive calls visit with each object of an archive, and fails at one whose content does not
// match its name. No bytes at all are an empty archive.
func ReadArchive(r io.Reader, visit func(object Object, content io.Reader) error) error {
	return walk(r, func(object Object, content io.Reader) error {
		sum := sha256.New()
		if err := visit(object, io.TeeReader(content, sum)); err != nil {
			return err
		}
		if _, err := io.Copy(sum, content); err != nil {
			return err
		}
		if hex.EncodeToString(sum.Sum(nil)) != object.OID {
			return fmt.Errorf("the stored Git LFS object %.12s is damaged", object.OID)
		}
		return nil
	})
}

// Unpack writes an archive's objects under a git directory.
func Unpack(r io.Reader, gitDir string) error {
	return ReadArchive(r, func(object Object, content io.Reader) error {
		if _, err := hex.DecodeString(object.OID); err != nil || len(object.OID) != 2*sha256.Size {
			return fmt.Errorf("%q is no Git LFS object", object.OID)
		}
		name := path.Join(gitDir, object.path())
		if err := os.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		file, err := os.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
}

func walk(r io.Reader, visit func(Object, io.Reader) error) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read the stored Git LFS objects: %w", err)
		}
		if err := visit(Object{OID: path.Base(header.Name), Size: header.Size}, archive); err != nil {
			return err
		}
	}
}
