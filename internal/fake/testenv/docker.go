package testenv

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/hostimage"
)

var (
	engineOnce = sync.OnceValues(func() ([]byte, error) { return dockerCommand("version").CombinedOutput() })

	// images holds a func() (string, error) for each list of programs.
	images sync.Map //nolint:gochecknoglobals // One import serves every test of a package.
)

// EngineHost requires a Docker engine, and returns its address: DOCKER_HOST, or else the usual socket.
// "make test" starts one if none answers; so does scripts/with-engine.sh, for any command.
func EngineHost(tb testing.TB) string {
	tb.Helper()
	Slow(tb, "it needs a Docker engine")
	if runtime.GOOS != "linux" {
		Missing(tb, "containers need Linux")
	}
	if _, err := engineOnce(); err != nil {
		Missing(tb, "no Docker engine answers at %s (%v)", engineHost(), err)
	}
	return engineHost()
}

func engineHost() string { return cmp.Or(os.Getenv("DOCKER_HOST"), "unix:///var/run/docker.sock") }

// Image requires an engine, and returns the name of an image there that is made of this machine's
// shell, usual utilities and git, and of any further programs and directories: see [hostimage.Import].
func Image(tb testing.TB, programs ...string) string {
	tb.Helper()
	EngineHost(tb)
	once, _ := images.LoadOrStore(strings.Join(programs, "\x00"), sync.OnceValues(func() (string, error) {
		return hostimage.Import(context.Background(), programs...)
	}))
	name, err := once.(func() (string, error))()
	if err != nil {
		tb.Fatal(err)
	}
	return name
}

// Docker runs the docker command against the engine and returns its output, for a test to see what
// the engine holds without going through the code that is being tested.
func Docker(tb testing.TB, args ...string) string {
	tb.Helper()
	EngineHost(tb)
	cmd := dockerCommand(args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("docker %s: %v: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func dockerCommand(args ...string) *exec.Cmd {
	return exec.Command("docker", append([]string{"--host", engineHost()}, args...)...) //nolint:noctx // Cleanups use it too.
}
