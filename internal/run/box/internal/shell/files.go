package shell

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	gbfs "github.com/ewhauser/gbash/fs"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// brokered is the library's file system, with every operation done by the broker. The library gives
// it absolute paths.
type brokered struct {
	*call
	// quiet says whether a path that is out of reach should seem absent.
	quiet func(name string) bool
	// refused is told of each refusal, and returns the error to give in its place.
	refused func(refusal) error
}

func (b brokered) ask(op string, req wire.Request) (wire.Reply, *os.File, error) {
	reply, file, err := b.broker.ask(op, req)
	if why, ok := errors.AsType[refusal](err); ok {
		err = &fs.PathError{Op: op, Path: req.Path, Err: b.refused(why)}
	}
	return reply, file, err
}

func (b brokered) change(op string, req wire.Request) error {
	_, _, err := b.ask(op, req)
	return err
}

func (b brokered) describe(op wire.Op, name string, flags uint32) (wire.Reply, error) {
	if b.isCommand(name) {
		return commandReply(name), nil
	}
	if b.quiet(name) {
		flags |= wire.Quiet
	}
	reply, _, err := b.ask("stat", wire.Request{Op: op, Path: name, Flags: flags})
	if errors.Is(err, fs.ErrNotExist) && b.quiet(name) && b.isHostProgram(name) {
		return commandReply(name), nil
	}
	return reply, err
}

func (b brokered) stat(name string, flags uint32) (fs.FileInfo, error) {
	reply, err := b.describe(wire.Stat, name, flags)
	if err != nil {
		return nil, err
	}
	entry := reply.Entries[0]
	entry.Name = path.Base(name)
	return info{entry}, nil
}

func (b brokered) Stat(_ context.Context, name string) (fs.FileInfo, error) { return b.stat(name, 0) }

func (b brokered) Lstat(_ context.Context, name string) (fs.FileInfo, error) {
	return b.stat(name, wire.NoFollow)
}

func (b brokered) Readlink(_ context.Context, name string) (string, error) {
	reply, err := b.describe(wire.Readlink, name, 0)
	return reply.Text, err
}

func (b brokered) Realpath(_ context.Context, name string) (string, error) {
	reply, err := b.describe(wire.Realpath, name, 0)
	return reply.Text, err
}

func (b brokered) Open(ctx context.Context, name string) (gbfs.File, error) {
	return b.OpenFile(ctx, name, os.O_RDONLY, 0)
}

func (b brokered) OpenFile(_ context.Context, name string, flag int, perm fs.FileMode) (gbfs.File, error) {
	const umask = 0o022
	_, file, err := b.ask("open", wire.Request{Op: wire.Open, Path: name, Flags: uint32(flag), Mode: uint32(perm.Perm() &^ umask)})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (b brokered) ReadDir(_ context.Context, name string) ([]fs.DirEntry, error) {
	reply, _, err := b.ask("readdir", wire.Request{Op: wire.ReadDir, Path: name})
	entries := make([]fs.DirEntry, len(reply.Entries))
	for i, entry := range reply.Entries {
		entries[i] = fs.FileInfoToDirEntry(info{entry})
	}
	return entries, err
}

func (b brokered) Symlink(_ context.Context, target, name string) error {
	return b.change("symlink", wire.Request{Op: wire.Symlink, Path: name, Other: target})
}

func (b brokered) Link(_ context.Context, from, to string) error {
	return b.change("link", wire.Request{Op: wire.Link, Path: from, Other: to})
}

func (b brokered) Rename(_ context.Context, from, to string) error {
	return b.change("rename", wire.Request{Op: wire.Rename, Path: from, Other: to})
}

// Chown accepts the one owner that every file seems to have.
func (brokered) Chown(_ context.Context, name string, uid, gid uint32, _ bool) error {
	if uid != gbfs.DefaultOwnerUID || gid != gbfs.DefaultOwnerGID {
		return &fs.PathError{Op: "chown", Path: name, Err: syscall.EPERM}
	}
	return nil
}

func (b brokered) Chmod(_ context.Context, name string, mode fs.FileMode) error {
	return b.change("chmod", wire.Request{Op: wire.Chmod, Path: name, Mode: uint32(mode.Perm())})
}

func (b brokered) Chtimes(_ context.Context, name string, _, modified time.Time) error {
	return b.change("touch", wire.Request{Op: wire.Touch, Path: name, Time: modified.UnixNano()})
}

func (b brokered) Lchtimes(_ context.Context, name string, _, modified time.Time) error {
	return b.change("touch", wire.Request{Op: wire.Touch, Path: name, Time: modified.UnixNano(), Flags: wire.NoFollow})
}

func (b brokered) MkdirAll(ctx context.Context, name string, perm fs.FileMode) error {
	reply, _, err := b.broker.ask("mkdir", wire.Request{Op: wire.Stat, Path: name, Flags: wire.Quiet})
	if err == nil && reply.Entries[0].IsDir() {
		return nil
	}
	mkdir := wire.Request{Op: wire.Mkdir, Path: name, Mode: uint32(perm.Perm())}
	if err = b.change("mkdir", mkdir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := b.MkdirAll(ctx, path.Dir(name), perm); err != nil {
		return err
	}
	return b.change("mkdir", mkdir)
}

// Remove has each file of a tree decided by itself.
func (b brokered) Remove(ctx context.Context, name string, recursive bool) error {
	found, err := b.Lstat(ctx, name)
	if err != nil {
		return err
	}
	if !found.IsDir() {
		return b.change("remove", wire.Request{Op: wire.Unlink, Path: name})
	}
	if recursive {
		entries, err := b.ReadDir(ctx, name)
		for _, entry := range entries {
			err = errors.Join(err, b.Remove(ctx, path.Join(name, entry.Name()), true))
		}
		if err != nil {
			return err
		}
	}
	return b.change("remove", wire.Request{Op: wire.Rmdir, Path: name})
}

func (b brokered) Getwd() string    { return b.dir }
func (brokered) Chdir(string) error { return nil }
