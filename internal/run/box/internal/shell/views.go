package shell

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/ewhauser/gbash/commands"
	gbfs "github.com/ewhauser/gbash/fs"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// The library finds a command by reading a file on PATH. These are the files that it is shown for one of
// the shell's own commands, and for a host program.
const (
	commandStub = "# gbash virtual command stub: %s\n"
	programStub = "#!" + spawnCommand + "\necho 'a host program cannot be sourced' >&2; return 126\n"
)

// isCommand reports whether a path is one of those at which the shell's commands seem to be.
func (c *call) isCommand(name string) bool {
	dir, base := path.Split(name)
	_, known := c.commands[base]
	return known && (dir == "/bin/" || dir == "/usr/bin/" || dir == wire.AliasDir+"/")
}

func (c *call) isHostProgram(name string) bool {
	_, _, err := c.broker.ask("lookup", wire.Request{Op: wire.Lookup, Path: name})
	return err == nil
}

func commandReply(name string) wire.Reply {
	return wire.Reply{Text: name, Entries: []wire.Entry{{Name: path.Base(name), Mode: syscall.S_IFREG | 0o755, Links: 1}}}
}

// stub is a file that exists only here.
type stub struct {
	*strings.Reader
	name string
}

func (stub) Write([]byte) (int, error)    { return 0, syscall.EBADF }
func (stub) Close() error                 { return nil }
func (s stub) Stat() (fs.FileInfo, error) { return info{commandReply(s.name).Entries[0]}, nil }

// languageView is the file system of the language itself: redirections, globs, tests and the search for commands.
type languageView struct{ brokered }

func newLanguageView(c *call) languageView {
	return languageView{brokered{call: c, quiet: func(string) bool { return true }, refused: func(why refusal) error { return why }}}
}

// OpenFile knows the search for a command, and "source", by their lack of a mode.
func (v languageView) OpenFile(ctx context.Context, name string, flag int, perm fs.FileMode) (gbfs.File, error) {
	if flag == os.O_RDONLY && perm == 0 {
		if v.isCommand(name) {
			return stub{strings.NewReader(fmt.Sprintf(commandStub, path.Base(name))), name}, nil
		}
		if v.isHostProgram(name) {
			return stub{strings.NewReader(programStub), name}, nil
		}
	}
	return v.brokered.OpenFile(ctx, name, flag, perm)
}

// MkdirAll and Chmod are called only to lay out a file system of the library's own.
func (languageView) MkdirAll(context.Context, string, fs.FileMode) error { return nil }
func (languageView) Chmod(context.Context, string, fs.FileMode) error    { return nil }

// commandView is the file system of one command. It prints each refusal, since a command would
// reduce it to "Permission denied".
type commandView struct {
	brokered
	name string
	inv  *commands.Invocation
}

func newCommandView(c *call, name string, inv *commands.Invocation) commandView {
	v := commandView{name: name, inv: inv}
	searched := strings.Split(inv.Env["PATH"], ":")
	v.brokered = brokered{
		call: c,
		// A command that starts another looks along PATH, and rg looks upwards for a repository.
		quiet: func(file string) bool { return slices.Contains(searched, path.Dir(file)) || path.Base(file) == ".git" },
		refused: func(why refusal) error {
			fmt.Fprintf(inv.Stderr, "%s: %v\n", name, why)
			return syscall.EACCES
		},
	}
	return v
}

// isVirtual reports whether the library itself provides a path: a device or a process substitution.
func isVirtual(name string) bool {
	return name == "/dev" || strings.HasPrefix(name, "/dev/") || strings.HasPrefix(path.Base(name), ".gbash-procsub-")
}

// namesOwners reports whether a command reads the lists of users only to name a file's owner, which
// it can do without.
func namesOwners(command string) bool {
	return slices.Contains([]string{"ls", "dir", "vdir", "stat", "id", "groups", "whoami", "chown", "chgrp", "install", "find", "tar"}, command)
}

// stream is one of a command's standard streams, opened by name.
type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

func (stream) Stat() (fs.FileInfo, error) {
	return info{wire.Entry{Mode: syscall.S_IFIFO | 0o600, Links: 1}}, nil
}

func (v commandView) stream(name string) (stream, bool) {
	switch name {
	case "/dev/stdin":
		return stream{v.inv.Stdin, io.Discard}, true
	case "/dev/stdout":
		return stream{strings.NewReader(""), v.inv.Stdout}, true
	case "/dev/stderr":
		return stream{strings.NewReader(""), v.inv.Stderr}, true
	}
	return stream{}, false
}

func (v commandView) Open(ctx context.Context, name string) (gbfs.File, error) {
	return v.OpenFile(ctx, name, os.O_RDONLY, 0)
}

func (v commandView) OpenFile(ctx context.Context, name string, flag int, perm fs.FileMode) (gbfs.File, error) {
	if s, ok := v.stream(name); ok {
		return s, nil
	}
	if (name == "/etc/passwd" || name == "/etc/group") && namesOwners(v.name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOENT}
	}
	if isVirtual(name) || v.isCommand(name) {
		return v.inv.FS.OpenFile(ctx, name, flag, perm)
	}
	return v.brokered.OpenFile(ctx, name, flag, perm)
}

func (v commandView) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	if s, ok := v.stream(name); ok {
		return s.Stat()
	}
	if !isVirtual(name) {
		return v.brokered.Stat(ctx, name)
	}
	found, err := v.inv.FS.Stat(ctx, name)
	if err == nil && v.name == "diff" && found.Mode()&fs.ModeNamedPipe != 0 { // which compares only files of one type
		return info{wire.Entry{Name: found.Name(), Mode: syscall.S_IFREG | 0o600}}, nil
	}
	return found, err
}

func (v commandView) Lstat(ctx context.Context, name string) (fs.FileInfo, error) {
	if isVirtual(name) {
		return v.Stat(ctx, name)
	}
	return v.brokered.Lstat(ctx, name)
}

func (v commandView) Realpath(ctx context.Context, name string) (string, error) {
	if isVirtual(name) {
		return name, nil
	}
	return v.brokered.Realpath(ctx, name)
}
