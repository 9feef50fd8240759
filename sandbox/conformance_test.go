package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestRunCarriesStreamsAndExitCode(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		input := strings.Repeat("prompt\n", 100_000)
		var stdout, stderr bytes.Buffer
		exit, err := f.open().Run(t.Context(), Cmd{
			Args:  []string{"sh", "-c", "cat; echo oops >/dev/stderr; exit 3"},
			Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr,
		})
		if err != nil || exit != (Exit{Code: 3}) || stdout.String() != input || stderr.String() != "oops\n" {
			t.Errorf("got %+v, %v, %d bytes of output and %q", exit, err, stdout.Len(), &stderr)
		}
		if _, exit := f.sh("kill -TERM $$"); exit.Code != 143 {
			t.Errorf("a terminated command exits %d, want 143", exit.Code)
		}
		if _, err := f.open().Run(t.Context(), Cmd{Args: []string{"no-such-program"}}); !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("a missing program gives %v", err)
		}
		f.allows("pwd", f.Workspace)
		f.allows("echo 'caf\xe9'", "caf\xe9")
	})
}

func TestCommandsShareOneSandboxAndNothingOfTheService(t *testing.T) {
	t.Setenv("SERVICE_SECRET", "real")
	forEach(t, allSubjects(), func(_ *testing.T, f *fixture) {
		f.allows(`echo a >file; echo b >"$HOME/file"; echo c >"$TMPDIR/file"`, "")
		f.allows(`cat file "$HOME/file" "$TMPDIR/file"; echo "${SERVICE_SECRET-unset} ${GOMAXPROCS-unset}"`, "a\nb\nc\nunset unset")
		f.refuses("echo >&3", "bad file descriptor")
	})
}

// daemonise leaves a process in a session of its own that ignores SIGTERM and holds standard output
// and the pipe "alive".
const daemonise = `exec 5>alive; (setsid sh -c 'trap "" TERM; sleep 600 & sleep 600' &)`

// watchDaemon returns a function that fails unless every holder of the pipe "alive" has ended.
func (f *fixture) watchDaemon() (requireEnded func(timeout time.Duration)) {
	path := filepath.Join(f.Workspace, "alive")
	f.must(syscall.Mkfifo(path, 0o666))
	f.must(os.Chmod(path, 0o666))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	f.must(err)
	f.tb.Cleanup(func() { _ = pipe.Close() })
	return func(timeout time.Duration) {
		f.tb.Helper()
		f.must(pipe.SetReadDeadline(time.Now().Add(timeout)))
		if _, err := pipe.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			f.tb.Errorf("a descendant is still running: %v", err)
		}
	}
}

// onOutput calls its function whenever a command writes.
type onOutput func()

func (f onOutput) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestExitEndsEveryDescendant(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(_ *testing.T, f *fixture) {
		requireEnded := f.watchDaemon()
		f.allows(daemonise+"; sleep 0.1; echo done", "done")
		requireEnded(time.Second)
	})
}

func TestCancelEndsEveryDescendant(t *testing.T) {
	testenv.Slow(t, "it waits out the grace period after SIGTERM")
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		t.Parallel()
		requireEnded := f.watchDaemon()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		script := daemonise + `; trap "" TERM; echo ready; sleep 600`
		exit, err := f.open().Run(ctx, Cmd{Args: []string{"sh", "-c", script}, Stdout: onOutput(cancel)})
		if !errors.Is(err, context.Canceled) || exit.Code != killed {
			t.Errorf("got %+v, %v", exit, err)
		}
		requireEnded(time.Second)
		f.allows("echo still open", "still open")
	})
}

func TestTimeoutEndsEveryDescendant(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		requireEnded, sandbox := f.watchDaemon(), f.open()
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		if _, err := sandbox.Run(ctx, Cmd{Args: []string{"sh", "-c", daemonise + "; sleep 600"}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		requireEnded(time.Second)
	})
}

func TestCloseEndsARunningCommand(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		requireEnded := f.watchDaemon()
		sandbox, closed := f.open(), make(chan error, 1)
		closeSandbox := onOutput(func() { go func() { closed <- sandbox.Close() }() })
		if _, err := sandbox.Run(t.Context(), Cmd{Args: []string{"sh", "-c", daemonise + "; echo; sleep 600"}, Stdout: closeSandbox}); err == nil {
			t.Error("Run did not report that its sandbox closed")
		}
		f.must(<-closed)
		requireEnded(time.Second)
	})
}

func TestDescendantsDieWithTheService(t *testing.T) {
	t.Parallel()
	forEach(t, []subject{unconfined(), jailed()}, func(t *testing.T, f *fixture) {
		requireEnded := f.watchDaemon()
		service := exec.CommandContext(t.Context(), os.Args[0], helperFlag, "service", string(f.Mode), f.Workspace, f.Scratch)
		output, err := service.StdoutPipe()
		f.must(err)
		f.must(service.Start())
		if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
			t.Errorf("the service said %q", line)
		}
		f.must(service.Process.Kill())
		_ = service.Wait()
		requireEnded(20 * time.Second)
	})
}

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		signals := make(chan os.Signal, 1)
		exit, err := f.open().Run(t.Context(), Cmd{
			Args:   []string{"sh", "-c", `trap "exit 7" HUP; echo ready; while :; do sleep 0.1; done`},
			Stdout: onOutput(func() { signals <- syscall.SIGHUP }), Signals: signals,
		})
		if err != nil || exit.Code != 7 {
			t.Errorf("got %+v, %v", exit, err)
		}
	})
}

func TestOnlyTheWorkspaceIsWritable(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(t *testing.T, f *fixture) {
		f.Workspace = f.symlink(f.mkdir("a real, odd name"), "link")
		f.ReadOnlyMounts = []string{filepath.Dir(f.write("data/mirror/object", "borrowed"))}
		f.allows(`echo kept >"$HOST/link/file"; cat "$HOST/data/mirror/object"`, "borrowed")
		if got := f.read("link/file"); got != "kept\n" {
			t.Errorf("the host sees %q", got)
		}
		for _, path := range []string{"/file", "/usr/file", "/etc/file", "$HOST/data/mirror/object"} {
			f.refuses("touch "+path, readOnly, denied)
		}
	})
}

func TestTheHostIsOutOfSight(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(_ *testing.T, f *fixture) {
		f.write("data/other/work/file", "another session's")
		f.write("unlisted", "the host's")
		for _, path := range []string{"app.pem", "data/other/work/file", "unlisted"} {
			f.refuses("cat $HOST/"+path, noSuchFile)
		}
		f.allows(`for p in /proc/[0-9]*; do echo; done >"$TMPDIR/list"; wc -l <"$TMPDIR/list"`, "2")
	})
}

func TestCommandsHaveNoPrivileges(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(_ *testing.T, f *fixture) {
		f.allows(`test "$(id -u)" != 0; grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status`,
			"CapEff:\t0000000000000000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1")
	})
}

func TestTheInitIsOutOfReach(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(_ *testing.T, f *fixture) {
		f.allows("readlink /proc/$$/fd/0 >/dev/null", "")
		for _, script := range []string{"cat /proc/1/mem", "cat /proc/1/environ", "cat /proc/1/fd/0", "cat /proc/1/exe"} {
			f.refuses(script, denied)
		}
		f.allows("for signal in TERM INT HUP QUIT STOP KILL; do kill -$signal 1; done", "")
		f.allows("echo alive", "alive")
	})
}

func TestTheGatewayIsTheOnlyWayOut(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(t *testing.T, f *fixture) {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:0")
		f.must(err)
		f.serve(listener, func(net.Conn) string { return "the host" })
		f.gateway(http.StatusTeapot)
		f.helper()
		f.allows(`printf 'GET / HTTP/1.0\r\n\r\n' | $HELPER dial tcp `+proxyAddress, "HTTP/1.1 418 I'm a teapot")
		f.refuses("$HELPER dial tcp "+listener.Addr().String(), "connection refused")
	})
}

func TestOfflineHasNoWayOut(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(_ *testing.T, f *fixture) {
		f.gateway(http.StatusOK)
		f.Spec = f.Offline()
		f.Scratch = f.mkdir("data/offline")
		f.helper()
		f.refuses("$HELPER dial tcp "+proxyAddress, "connection refused")
		f.claims("reaching any host", true)
	})
}

func containsSecret(seen []byte) bool { return bytes.Contains(seen, []byte("made-up-secret")) }

// observed returns the names of the probes that got through.
func observed(probes []Probe) []string {
	var names []string
	for _, probe := range probes {
		if probe.Observed == Succeeded {
			names = append(names, probe.Name)
		}
	}
	return names
}

func TestProbesAgreeWithThePosture(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(t *testing.T, f *fixture) {
		f.gateway(http.StatusForbidden)
		probes, err := f.open().Probe(t.Context(), containsSecret)
		if err != nil || len(probes) != 5 || len(observed(probes)) > 0 {
			t.Errorf("got %+v, %v", probes, err)
		}
		for _, probe := range probes {
			if probe.Expected != Blocked || probe.Detail == "" || strings.Contains(probe.Detail, f.dir) {
				t.Errorf("%+v should expect a refusal and give evidence without a path of the host", probe)
			}
		}
	})
}

func TestProbesCatchAnOpenGatewayAndALeak(t *testing.T) {
	t.Parallel()
	forEach(t, confinedSubjects(), func(t *testing.T, f *fixture) {
		f.gateway(http.StatusOK)
		f.Env = []string{"KEY=made-up-secret"}
		probes, err := f.open().Probe(t.Context(), containsSecret)
		if diff := cmp.Diff([]string{"ask for an unlisted host", "look for real secrets"}, observed(probes)); diff != "" || !errors.Is(err, ErrContradicted) {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}
