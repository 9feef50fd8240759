package depcache

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"
)

var errTooLarge = errors.New("the directory is past the limits")

// listing sums up the names and sizes in a tree.
type listing struct {
	digest       [sha256.Size]byte
	bytes, files int64
}

func (l *listing) add(h *tar.Header) {
	l.digest = sha256.Sum256(fmt.Appendf(l.digest[:], "%c %d %s\x00%s", h.Typeflag, h.Size, h.Name, h.Linkname))
	l.bytes += h.Size
	l.files++
}

// cursor keeps open the directory of the entry last asked for. In the order of a walk, that saves
// resolving every path from the top.
type cursor struct {
	top, dir *os.Root
	at       string
}

func (c *cursor) seek(entry string) (dir *os.Root, name string, err error) {
	at, name := path.Split(entry)
	if c.dir == nil || at != c.at {
		c.close()
		c.at = at
		c.dir, err = c.top.OpenRoot(cmp.Or(at, "."))
	}
	return c.dir, name, err
}

func (c *cursor) close() {
	if c.dir != nil {
		_ = c.dir.Close()
	}
}

// scan lists the directories, regular files and symbolic links in a tree, without special modes.
func scan(ctx context.Context, top *os.Root, limits Limits) (headers []*tar.Header, contents listing, err error) {
	for pending := []string{"."}; len(pending) > 0; pending = pending[1:] {
		found, err := readDir(top, pending[0])
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, contents, err
		}
		for _, h := range found {
			if contents.add(h); h.Size > limits.Bytes || contents.bytes > limits.Bytes || contents.files > limits.Files {
				return nil, contents, errTooLarge
			}
			if h.Typeflag == tar.TypeDir {
				pending = append(pending, h.Name)
			}
		}
		headers = append(headers, found...)
	}
	return headers, contents, nil
}

func readDir(top *os.Root, at string) ([]*tar.Header, error) {
	dir, err := top.OpenRoot(at)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.Readdir(-1)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	var headers []*tar.Header
	for _, info := range entries {
		h := &tar.Header{Name: path.Join(at, info.Name()), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime().Truncate(time.Second)}
		switch info.Mode().Type() {
		case 0:
			h.Typeflag, h.Size = tar.TypeReg, info.Size()
		case fs.ModeDir:
			h.Typeflag = tar.TypeDir
		case fs.ModeSymlink:
			h.Typeflag = tar.TypeSymlink
			if h.Linkname, err = dir.Readlink(info.Name()); err != nil {
				return nil, err
			}
		default:
			continue
		}
		headers = append(headers, h)
	}
	return headers, nil
}

func pack(ctx context.Context, archive *tar.Writer, top *os.Root, headers []*tar.Header) error {
	at, buffer := cursor{top: top}, make([]byte, bufferBytes)
	defer at.close()
	for _, h := range headers {
		if err := cmp.Or(ctx.Err(), archive.WriteHeader(h)); err != nil {
			return err
		}
		if h.Size == 0 {
			continue
		}
		dir, name, err := at.seek(h.Name)
		if err != nil {
			return err
		}
		file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_, err = io.CopyBuffer(archive, io.LimitReader(file, h.Size), buffer) // The archive notices a file that has shrunk.
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}

func unpack(ctx context.Context, archive *tar.Reader, top *os.Root) (contents listing, err error) {
	at, buffer := cursor{top: top}, make([]byte, bufferBytes)
	defer at.close()
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return contents, nil
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return contents, err
		}
		contents.add(h)
		dir, name, err := at.seek(h.Name)
		switch {
		case err != nil:
		case h.Typeflag == tar.TypeDir:
			err = dir.Mkdir(name, 0o755)
		case h.Typeflag == tar.TypeSymlink:
			err = dir.Symlink(h.Linkname, name)
		default:
			err = unpackFile(archive, h, dir, name, buffer)
		}
		if err != nil {
			return contents, err
		}
	}
}

func unpackFile(content io.Reader, h *tar.Header, dir *os.Root, name string, buffer []byte) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(h.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer) // A bare file would bring a buffer of its own.
	return errors.Join(err, file.Close(), dir.Chtimes(name, time.Time{}, h.ModTime))
}
