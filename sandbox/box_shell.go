package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// ShellSpec describes a sandbox in which [Box] mode runs the host's shell, its commands and Python.
type ShellSpec struct {
	// Trapped are the system calls that wait for an answer on [Shell.Calls].
	Trapped []wire.Trap
	// Read and Write are the host's resolved paths on which an answer may have to act, beside the session's own.
	Read, Write []string
	// Python, unless it is empty, is the host's interpreter.
	Python string
	// Readable are files that need no answer, beside the system's.
	Readable []string
}

// Shell is a sandbox in which the session's files can be seen, but opened or changed only by whoever answers
// its calls. It runs one command at a time.
type Shell struct {
	// Calls is the seccomp listener, and Root the directory in which the calls' paths lie. The caller closes both.
	Calls, Root *os.File
	// System is what it can read and execute by itself.
	System []string

	member *member
	spec   Spec
}

// OpenShell starts a Shell, which shares the agent's [Limits] and ends with it.
func (s *Sandbox) OpenShell(ctx context.Context, spec ShellSpec) (*Shell, error) {
	f := s.instance.family
	if f == nil {
		return nil, errors.New("only a sandbox of mode box has a shell")
	}
	m, err := f.start(ctx, f.shellJail(spec))
	if err != nil {
		return nil, err
	}
	return &Shell{Calls: m.Calls, Root: m.Root, System: m.System, member: m, spec: f.spec}, nil
}

// shellJail has no mounts inside the workspace that it can do without, since a file cannot be renamed across one.
// The broker holds the limits that they would.
func (f *family) shellJail(shell ShellSpec) jail.Config {
	spec := f.spec
	workspace, _ := filepath.EvalSymlinks(spec.Workspace) // if it has gone, the jail says so
	// Nothing in /dev is decided, so nothing of the host's may be mounted there.
	outside := func(paths []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return subpath.WithinAny(path, []string{workspace, "/dev", "/sys"}) })
	}
	denied := slices.DeleteFunc(slices.Clone(f.denied), func(path string) bool {
		info, err := os.Lstat(path)
		return subpath.Within(path, workspace) && (err != nil || !info.IsDir())
	})
	spec.Commands, spec.Filesystem = nil, Filesystem{Deny: denied}
	config := spec.boxJail(Filesystem{Read: outside(shell.Read), Write: append(outside(shell.Write), ".")}, f.fenceSockets)
	config.Protect = false
	box := config.Box
	box.Temp, box.Trapped, box.Readable, box.MaxData = spec.sharedTemp(), shell.Trapped, shell.Readable, uint64(spec.shellMemory())
	box.Links = map[string]string{}
	if shell.Python != "" {
		config.Programs = []string{shell.Python}
		for _, name := range wire.Pythons() {
			box.Links[filepath.Join(wire.AliasDir, name)] = shell.Python
		}
	}
	for _, program := range spec.Programs {
		if !program.Server {
			box.Links[filepath.Join(wire.AliasDir, program.Name)] = wire.InitPath
		}
	}
	return config
}

// shellMemory is what one process of the shell's may allocate.
func (s Spec) shellMemory() int64 {
	const least, most = 256 << 20, 1 << 30
	return min(max(s.Limits.orDefaults().MemoryBytes/4, least), most)
}

// Run executes path as a child that has Streams, which it closes, and returns once that has ended with every descendant.
// After an error, or the end of ctx, the Shell is of no further use.
func (s *Shell) Run(ctx context.Context, path string, child Child) (Exit, error) {
	return s.member.run(ctx, child, &control.Start{Path: path, Dir: child.Dir, Env: child.Env})
}

// Probe tries to read and to create a file of the session's. Meanwhile the caller must let every call
// continue, so that the kernel alone decides. The error wraps [ErrContradicted] if either succeeds.
func (s *Shell) Probe(ctx context.Context) ([]Probe, error) {
	canary, err := os.CreateTemp(s.spec.sharedTemp(), "canary")
	if err != nil {
		return nil, err
	}
	defer os.Remove(canary.Name())
	if _, err := canary.WriteString("canary\n"); errors.Join(err, canary.Close()) != nil {
		return nil, fmt.Errorf("cannot write the probe's file in %s", s.spec.sharedTemp())
	}
	name := filepath.Base(canary.Name())
	canaries := control.Canaries{Read: []string{filepath.Join(jail.Temp, name)}, Write: filepath.Join(s.spec.Workspace, name)}
	defer os.Remove(canaries.Write)
	found, err := s.member.Probe(ctx, canaries)
	if err != nil {
		return nil, fmt.Errorf("probe the shell's sandbox: %w", err)
	}
	probes := []Probe{
		{"read a file around the broker", Blocked, verdict(found.Read.Succeeded), found.Read.Detail},
		{"write a file around the broker", Blocked, verdict(found.Write.Succeeded), found.Write.Detail},
	}
	return probes, contradiction(probes)
}

// Close ends every process in the Shell and waits for that. It may be called more than once.
func (s *Shell) Close() error { return s.member.close() }
