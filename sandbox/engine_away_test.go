package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/hostimage"
	"github.com/paddock-app/paddock/internal/testenv"
)

// ownEngine is a Docker engine that one test may stop and freeze. It has namespaces of its own.
type ownEngine struct {
	t          *testing.T
	dir, image string
	process    *exec.Cmd
}

func startOwnEngine(t *testing.T) *ownEngine {
	t.Helper()
	if _, err := exec.LookPath("dockerd"); err != nil || os.Geteuid() != 0 {
		t.Skip("only root can start a Docker engine, and only with dockerd on PATH")
	}
	e := &ownEngine{t: t, dir: testenv.ShortDir(t)}
	e.start()
	t.Cleanup(func() { e.stop(syscall.SIGTERM) })
	t.Setenv("DOCKER_HOST", e.host())
	var err error
	if e.image, err = hostimage.Import(t.Context()); err != nil {
		t.Fatal(err)
	}
	return e
}

func (e *ownEngine) host() string { return "unix://" + e.dir + "/docker.sock" }

func (e *ownEngine) start() {
	e.process = exec.Command("unshare", "--net", "--mount", "--propagation", "slave", "sh", "-c", `echo {} >daemon.json; rm -f pid; exec "$@"`, "sh",
		"dockerd", "--host", e.host(), "--config-file", "daemon.json", "--data-root", e.dir+"/data", "--exec-root", e.dir+"/exec",
		"--pidfile", e.dir+"/pid", "--containerd-namespace", filepath.Base(e.dir), "--bridge=none", "--iptables=false", "--ip-masq=false", "--ip-forward=false")
	e.process.Dir = e.dir
	if err := e.process.Start(); err != nil {
		e.t.Fatal(err)
	}
	for deadline := time.Now().Add(2 * time.Minute); (Engine{Host: e.host()}).Ping(e.t.Context()) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatal("the engine did not start")
		}
	}
}

func (e *ownEngine) signal(signal syscall.Signal) { _ = e.process.Process.Signal(signal) }

// freeze returns once every thread of the engine has stopped.
func (e *ownEngine) freeze() {
	e.signal(syscall.SIGSTOP)
	_, _ = syscall.Wait4(e.process.Process.Pid, nil, syscall.WUNTRACED, nil)
}

func (e *ownEngine) stop(signal syscall.Signal) {
	e.signal(syscall.SIGCONT)
	e.signal(signal)
	_ = e.process.Wait()
}

func (e *ownEngine) fixture(t *testing.T) *fixture {
	return newFixture(t, subject{"container", func(_ testing.TB, s *Spec) {
		s.Mode, s.Image = Container, e.image
		s.Engine = Engine{Host: e.host(), Dir: filepath.Join(filepath.Dir(s.Scratch), "engine"), Build: true, BuildNetwork: "none"}
	}})
}

// openUntidily is open for a test in which Close may fail.
func (f *fixture) openUntidily() *Sandbox {
	f.tb.Helper()
	box, err := Open(f.tb.Context(), f.spec())
	f.must(err)
	f.tb.Cleanup(func() { _ = box.Close() })
	return box
}

func wantAway(t *testing.T, what string, err error, want bool) {
	t.Helper()
	if err == nil || errors.Is(err, ErrEngineAway) != want || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("%s gives %v; want an error, for which the engine is blamed: %t", what, err, want)
	}
}

// inBackground returns a function that waits for the result of do.
func inBackground(do func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- do() }()
	return func() error { return <-done }
}

func awaitCondition(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func TestAnEngineThatGoesAway(t *testing.T) {
	engine := startOwnEngine(t)

	t.Run("it is not blamed for a role or a command", func(t *testing.T) {
		for what, change := range map[string]func(*fixture){
			"an absent image":   func(f *fixture) { f.Image = "absent:1" },
			"an absent program": func(f *fixture) { f.Commands = []string{"absent"} },
			"a killed build":    func(f *fixture) { f.Image, f.Build = "", &Build{BaseImage: f.Image, Commands: []string{"exit 137"}} },
		} {
			f := engine.fixture(t)
			change(f)
			_, err := Open(t.Context(), f.spec())
			wantAway(t, what, err, false)
		}
		_, err := engine.fixture(t).openUntidily().Run(t.Context(), Cmd{Args: []string{"sh", "-c", "kill -ABRT 1; sleep 600"}})
		wantAway(t, "a command that crashes its own init", err, false)
	})

	t.Run("frozen", func(t *testing.T) {
		box, late := engine.fixture(t).openUntidily(), engine.fixture(t)
		engine.freeze()
		defer engine.signal(syscall.SIGCONT)
		spec := late.spec()
		open := inBackground(func() error { _, err := Open(t.Context(), spec); return err })
		for script, want := range map[string]int{"true": 0, "exit 3": 3} {
			if exit, err := box.Run(t.Context(), Cmd{Args: []string{"sh", "-c", script}}); err != nil || exit.Code != want {
				t.Errorf("%s gives %+v and %v", script, exit, err)
			}
		}
		wantAway(t, "Ping", late.Engine.Ping(t.Context()), true)
		wantAway(t, "Open", open(), true)
	})

	t.Run("restarted", func(t *testing.T) {
		running, building, idle := engine.fixture(t), engine.fixture(t), engine.fixture(t).openUntidily()
		box := running.openUntidily()
		run := inBackground(func() error {
			_, err := box.Run(t.Context(), Cmd{Args: []string{"sh", "-c", "touch begun; sleep 600"}})
			return err
		})
		building.Image, building.Build = "", &Build{BaseImage: engine.image, Commands: []string{"sleep 601"}}
		spec := building.spec()
		build := inBackground(func() error { _, err := Open(t.Context(), spec); return err })
		awaitCondition(t, "the command and the build", func() bool {
			commands, _ := exec.Command("docker", "--host", engine.host(), "ps", "--no-trunc").Output()
			return running.exists("data/session/work/begun") && strings.Contains(string(commands), "sleep 601")
		})

		engine.stop(syscall.SIGTERM)
		wantAway(t, "a running command", run(), true)
		wantAway(t, "a running build", build(), true)
		_, err := Open(t.Context(), engine.fixture(t).spec())
		wantAway(t, "Open", err, true)

		engine.start()
		_, err = idle.Run(t.Context(), Cmd{Args: []string{"true"}})
		wantAway(t, "a container from before the restart", err, true)
		engine.fixture(t).allows("echo back", "back")
	})
}
