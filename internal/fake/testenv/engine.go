package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/hostimage"
)

// Engine is a Docker engine that one test may stop and freeze. It has namespaces of its own.
type Engine struct {
	// Image is made of this machine's shell, usual utilities and git.
	Image   string
	t       *testing.T
	dir     string
	process *exec.Cmd
}

// StartEngine starts an engine that lasts until the test ends, and points DOCKER_HOST at it.
func StartEngine(t *testing.T) *Engine {
	t.Helper()
	Slow(t, "it starts a Docker engine")
	if _, err := exec.LookPath("dockerd"); err != nil || os.Geteuid() != 0 {
		t.Skip("only root can start a Docker engine, and only with dockerd on PATH")
	}
	e := &Engine{t: t, dir: ShortDir(t)}
	e.Start()
	t.Cleanup(func() { e.Stop(syscall.SIGTERM) })
	t.Setenv("DOCKER_HOST", e.Host())
	var err error
	if e.Image, err = hostimage.Import(t.Context()); err != nil {
		t.Fatal(err)
	}
	return e
}

// Host returns the engine's address.
func (e *Engine) Host() string { return "unix://" + e.dir + "/docker.sock" }

// Start starts the engine again after Stop, and returns once it answers.
func (e *Engine) Start() {
	//nolint:noctx // It must outlast the test's context, to be stopped in order.
	e.process = exec.Command("unshare", "--net", "--mount", "--propagation", "slave", "sh", "-c", `echo {} >daemon.json; rm -f pid; exec "$@"`, "sh",
		"dockerd", "--host", e.Host(), "--config-file", "daemon.json", "--data-root", e.dir+"/data", "--exec-root", e.dir+"/exec",
		"--pidfile", e.dir+"/pid", "--containerd-namespace", filepath.Base(e.dir), "--bridge=none", "--iptables=false", "--ip-masq=false", "--ip-forward=false")
	e.process.Dir = e.dir
	if err := e.process.Start(); err != nil {
		e.t.Fatal(err)
	}
	answers := func() bool {
		return exec.CommandContext(e.t.Context(), "docker", "--host", e.Host(), "version").Run() == nil
	}
	for deadline := time.Now().Add(2 * time.Minute); !answers(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatal("the engine did not start")
		}
	}
}

// Freeze returns once every thread of the engine has stopped.
func (e *Engine) Freeze() (thaw func()) {
	e.signal(syscall.SIGSTOP)
	_, _ = syscall.Wait4(e.process.Process.Pid, nil, syscall.WUNTRACED, nil)
	return func() { e.signal(syscall.SIGCONT) }
}

func (e *Engine) signal(signal syscall.Signal) { _ = e.process.Process.Signal(signal) }

// Stop ends the engine with a signal, even if it is frozen.
func (e *Engine) Stop(signal syscall.Signal) {
	e.signal(syscall.SIGCONT)
	e.signal(signal)
	_ = e.process.Wait()
}
