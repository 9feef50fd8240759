package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/calls"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/sandbox"
)

// maxIdle is how many of the shell's sandboxes are kept for later calls.
const maxIdle = 2

// shell is one of the shell's sandboxes, with the server that answers its system calls.
type shell struct {
	*sandbox.Shell
	server *calls.Server
	// ended is set once the sandbox has gone, as it may when memory runs out.
	ended atomic.Bool
}

func (b *Broker) openShell() (*shell, error) {
	b.pace(jailCost)
	reach := b.config.Reach
	python, _ := b.python() // A call to Python reports the error.
	spec := sandbox.ShellSpec{
		Trapped: calls.Trapped(), Python: python,
		Read:  slices.Concat(reach.Read, reach.Exec, mountable(b.config.Permitted.Read)),
		Write: slices.Concat(reach.Write, mountable(b.config.Permitted.Write)),
	}
	if roots := parse(b.config.Spec.Env)["SSL_CERT_FILE"]; roots != "" {
		spec.Readable = []string{roots}
	}
	opened, err := b.config.Jails.OpenShell(b.ctx, spec)
	if err != nil {
		return nil, err
	}
	server := calls.NewServer(calls.Config{
		Listener: opened.Calls, Root: opened.Root, System: opened.System, Files: b.files, Planner: planner{b}, Pace: b.pace,
	})
	sh := &shell{Shell: opened, server: server}
	b.running.Go(func() {
		_ = server.Serve() // If it fails, so does every call in the sandbox.
		sh.ended.Store(true)
		_ = opened.Close() // whoever has it gets the error
	})
	return sh, nil
}

// mountable returns what to show the shell so that permits on paths can take effect: the nearest directory
// that exists. A rule never matches a path through a link, and never reaches the host's /tmp or the kernel's files.
func mountable(paths []string) (mounts []string) {
	for _, path := range paths {
		if subpath.WithinAny(path, []string{files.TempDir, "/proc", "/sys", "/dev", "/run", filepath.Dir(wire.InitPath)}) {
			continue
		}
		for info, err := os.Lstat(path); err != nil || !info.IsDir(); info, err = os.Lstat(path) {
			path = filepath.Dir(path)
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved == path {
			mounts = append(mounts, path)
		}
	}
	return mounts
}

func (b *Broker) takeShell() (*shell, error) {
	select {
	case sh := <-b.idle:
		if !sh.ended.Load() {
			return sh, nil
		}
	default:
	}
	return b.openShell()
}

func (b *Broker) keep(sh *shell) {
	select {
	case b.idle <- sh:
	default:
		_ = sh.Close() // nothing was running there
	}
}

// Probe shows that the shell cannot have a file around the broker. Call it before anything else runs.
func (b *Broker) Probe(ctx context.Context) ([]sandbox.Probe, error) {
	sh, err := b.takeShell()
	if err != nil {
		return nil, fmt.Errorf("start the shell's sandbox: %w", err)
	}
	end := sh.server.Bypass()
	probes, err := sh.Probe(ctx)
	if err = cmp.Or(err, end()); err != nil {
		return probes, errors.Join(err, sh.Close())
	}
	b.keep(sh)
	return probes, nil
}

// serveAlias runs what an alias stands for, which needs no decision unless the role has declared it as a program.
func (b *Broker) serveAlias(conn *wire.Conn) {
	request, streams, err := conn.Receive()
	defer wire.CloseAll(streams)
	if err != nil {
		return
	}
	if err := checkCall(request, streams); err != nil {
		_ = conn.Answer(refused(err)) // a caller that has gone needs no answer
		return
	}
	env := b.environment(request.Env)
	if found, ok := b.declared(request.Args[0]); ok {
		if child, err := b.permit(found, request.Args[1:], env, request.Dir); err != nil {
			_ = conn.Answer(refused(err))
		} else {
			b.answerWithProgram(conn, child, streams)
		}
		return
	}
	ctx, signals, stop := b.watch(conn)
	defer stop()
	_ = conn.Answer(b.runShell(ctx, sandbox.Child{Cmd: sandbox.Cmd{Args: request.Args, Signals: signals}, Env: env, Dir: request.Dir, Streams: streams}))
}

func checkCall(request wire.Request, streams []*os.File) error {
	if request.Op != wire.Call || len(streams) != 3 || len(request.Args) == 0 ||
		!slices.Contains(slices.Concat(wire.Shells(), wire.Pythons()), request.Args[0]) {
		return errors.New("this socket takes only a call to the shell or to Python, with three streams")
	}
	for _, stream := range streams {
		if info, err := stream.Stat(); err != nil || info.IsDir() {
			return errors.New("a standard stream is a directory")
		}
	}
	return nil
}

func (b *Broker) runShell(ctx context.Context, child sandbox.Child) wire.Reply {
	name := child.Args[0]
	path, err := b.aliased(name)
	if err != nil {
		return wire.Reply{Code: wire.ExitNotFound, Complaint: err.Error()}
	}
	if slices.Contains(wire.Pythons(), name) {
		child.Args[0] = path // from which it finds its library
	}
	sh, err := b.takeShell()
	if err != nil {
		return refused(fmt.Errorf("%s: the shell's sandbox failed: %w", name, err))
	}
	sh.server.Expect()
	exit, err := sh.Run(ctx, path, child)
	if err != nil || ctx.Err() != nil {
		_ = sh.Close() // before the answer, so that nothing of the script outlives its call
	} else {
		b.keep(sh)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return refused(fmt.Errorf("%s: the shell's sandbox has no directory %s", name, child.Dir))
	}
	return replyFor(exit, err)
}

// aliased returns the path, in the shell's sandbox, of the program that an alias stands for.
func (b *Broker) aliased(name string) (string, error) {
	if slices.Contains(wire.Pythons(), name) {
		_, err := b.python()
		return filepath.Join(wire.AliasDir, name), err
	}
	for _, dir := range systemDirs() {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed on the host", name)
}

func refused(err error) wire.Reply { return wire.Reply{Code: wire.ExitRefused, Complaint: err.Error()} }

func replyFor(exit sandbox.Exit, err error) wire.Reply {
	switch {
	case err != nil:
		return refused(err)
	case exit.OutOfMemory:
		return wire.Reply{Code: uint32(exit.Code), Complaint: "paddock: the sandbox ran out of memory"}
	}
	return wire.Reply{Code: uint32(exit.Code)}
}
