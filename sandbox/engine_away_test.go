package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func fixtureOn(t *testing.T, e *testenv.Engine) *fixture {
	return newFixture(t, subject{"container", func(_ testing.TB, s *Spec) {
		s.Mode, s.Image = Container, e.Image
		s.Engine = Engine{Host: e.Host(), Dir: filepath.Join(filepath.Dir(s.Scratch), "engine"), Build: true, BuildNetwork: "none"}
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
	engine := testenv.StartEngine(t)

	t.Run("it is not blamed for a role or a command", func(t *testing.T) {
		for what, change := range map[string]func(*fixture){
			"an absent image":   func(f *fixture) { f.Image = "absent:1" },
			"an absent program": func(f *fixture) { f.Commands = []string{"absent"} },
			"a killed build":    func(f *fixture) { f.Image, f.Build = "", &Build{BaseImage: f.Image, Commands: []string{"exit 137"}} },
		} {
			f := fixtureOn(t, engine)
			change(f)
			_, err := Open(t.Context(), f.spec())
			wantAway(t, what, err, false)
		}
		_, err := fixtureOn(t, engine).openUntidily().Run(t.Context(), Cmd{Args: []string{"sh", "-c", "kill -ABRT 1; sleep 600"}})
		wantAway(t, "a command that crashes its own init", err, false)
	})

	t.Run("frozen", func(t *testing.T) {
		box, late := fixtureOn(t, engine).openUntidily(), fixtureOn(t, engine)
		defer engine.Freeze()()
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
		running, building, idle := fixtureOn(t, engine), fixtureOn(t, engine), fixtureOn(t, engine).openUntidily()
		box, unprobed := running.openUntidily(), fixtureOn(t, engine).openUntidily()
		run := inBackground(func() error {
			_, err := box.Run(t.Context(), Cmd{Args: []string{"sh", "-c", "touch begun; sleep 600"}})
			return err
		})
		building.Image, building.Build = "", &Build{BaseImage: engine.Image, Commands: []string{"sleep 601"}}
		spec := building.spec()
		build := inBackground(func() error { _, err := Open(t.Context(), spec); return err })
		awaitCondition(t, "the command and the build", func() bool {
			commands, _ := exec.Command("sh", "-c", `docker ps --quiet | xargs -n 1 docker top`).Output()
			return running.exists("data/session/work/begun") && strings.Contains(string(commands), "sleep 601")
		})

		engine.Stop(syscall.SIGTERM)
		wantAway(t, "a running command", run(), true)
		wantAway(t, "a running build", build(), true)
		_, err := Open(t.Context(), fixtureOn(t, engine).spec())
		wantAway(t, "Open", err, true)
		_, err = unprobed.Probe(t.Context(), nil)
		wantAway(t, "Probe", err, true)

		engine.Start()
		_, err = idle.Run(t.Context(), Cmd{Args: []string{"true"}})
		wantAway(t, "a container from before the restart", err, true)
		fixtureOn(t, engine).allows("echo back", "back")
	})
}
