package runner_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/prepared"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// installProgram puts a script first on PATH.
func (h *host) installProgram(name, script string) {
	path := h.write("bin/"+name, script)
	h.must(os.Chmod(path, 0o755))
	h.t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
}

// setup returns one for the host's workspace, with an empty mirror.
func (h *host) setup() *runner.Setup {
	mirror, err := workspace.OpenMirror(h.t.Context(), h.t.TempDir(), 1)
	h.must(err)
	return &runner.Setup{Mirror: mirror, Clone: workspace.Clone{Dir: h.job.Workspace.Dir}, Log: io.Discard}
}

type onSave func()

func (onSave) SetupRan(string) {}

func (f onSave) Save(context.Context, runner.Prepared, prepared.Traces) { f() }

func TestBeforeAgentComesBetweenSetUpAndTheAgent(t *testing.T) {
	t.Parallel()
	for _, refusal := range []error{nil, errors.New("the store is away")} {
		h := newHost(t)
		var calls []string
		h.job.Agent.Setup = h.setup()
		h.job.Agent.Setup.Saver = onSave(func() { calls = append(calls, "ready") })
		h.job.Agent.BeforeStart = func(runner.Result) error {
			calls = append(calls, "work is "+h.inWorkspace("work"))
			return refusal
		}
		result, err := h.load(commandAgent("echo done >work")).RunAgent(t.Context(), h.job, "", io.Discard)
		wantText(t, "the calls", fmt.Sprint(calls), "[ready work is absent]")
		if started := refusal == nil; !errors.Is(err, refusal) || result.AgentStarted != started || (h.inWorkspace("work") == "done") != started {
			t.Errorf("after %v: error %v, started %t, work %s", refusal, err, result.AgentStarted, h.inWorkspace("work"))
		}
	}
}

func TestAnAgentThatNeverStarts(t *testing.T) {
	t.Parallel()
	for want, role := range map[string]string{
		"install the agent":           "agent: {command: [no-such-agent]}",
		`command "exit 3" failed`:     "setup: [exit 3], " + commandAgent("true"),
		"set-up was stopped after 1s": "timeout: 1s, setup: [sleep 600], " + commandAgent("true"),
		`no agent of kind "novel"`:    "",
	} {
		h := newHost(t)
		h.job.Agent.Setup = h.setup()
		r := h.load(role)
		if role == "" {
			h.job.Role.Agent.Kind = "novel" // as a later release might have stored it
		}
		result, err := r.RunAgent(t.Context(), h.job, "", io.Discard)
		wantText(t, "the failure", result.Agent.Failure, want)
		if result.AgentStarted || (err == nil) != result.TimedOut {
			t.Errorf("%s: started %t, error %v", want, result.AgentStarted, err)
		}
	}
}

func TestAnAbsentEngineIsNamedAsThat(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.set("docker: {host: 'unix://%s/no.sock'}", h.dir)
	result, err := h.load("sandbox: {mode: container, image: any}, "+commandAgent("true")).RunAgent(t.Context(), h.job, "", io.Discard)
	if !errors.Is(err, sandbox.ErrEngineAway) || result.AgentStarted {
		t.Errorf("got %v, started: %t", err, result.AgentStarted)
	}
}

func TestASickDataDirectoryKeepsItsErrno(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a filesystem")
	}
	// Each number of inodes runs out at another step.
	mounts := map[string]syscall.Errno{"ro": syscall.EROFS, "size=4k": syscall.ENOSPC}
	for inodes := 1; inodes <= 10; inodes++ {
		mounts[fmt.Sprint("nr_inodes=", inodes)] = syscall.ENOSPC
	}
	for options, want := range mounts {
		h := newHost(t)
		h.job.Workspace.TempDir = h.mkdir("data/small")
		if out, err := exec.Command("mount", "-t", "tmpfs", "-o", options, "small", h.job.Workspace.TempDir).CombinedOutput(); err != nil {
			t.Skipf("root cannot mount a filesystem here: %s", out)
		}
		t.Cleanup(func() { h.must(exec.Command("umount", "--lazy", h.job.Workspace.TempDir).Run()) })
		if _, err := h.load(commandAgent("true")).RunAgent(t.Context(), h.job, "", io.Discard); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", options, err, want)
		}
	}
}

func TestWhatCannotBeCleanedUpIsLoggedAndRemovedLater(t *testing.T) {
	testenv.Unprivileged(t, func(t *testing.T) {
		h := newHost(t)
		var log strings.Builder
		ctx := zerolog.New(&log).WithContext(t.Context())
		r := h.load("sandbox: {mode: none}, " + commandAgent("chmod 300 "+h.job.Workspace.TempDir+"; echo Done."))
		result, err := r.RunAgent(ctx, h.job, "", io.Discard)
		h.must(errors.Join(err, os.Chmod(h.job.Workspace.TempDir, 0o700)))
		wantFinished(t, result)
		wantText(t, "the log", log.String(), "permission denied")

		h.sh("", "true")
		if left, _ := filepath.Glob(h.job.Workspace.TempDir + "/*"); len(left) != 1 || left[0] != h.job.Workspace.Dir {
			t.Errorf("a later job left %v", left)
		}
	})
}

func TestAContainersWorkIsBundledWithoutItsImageOrItsEngine(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	role := fmt.Sprintf("sandbox: {mode: container, image: %q, limits: {pids: 200}}", testenv.Image(t))
	h.sh(role, "git init -q; mkdir -m 700 private; echo fixed >private/fence")

	h.set("docker: {host: 'unix://%s/no.sock'}", h.dir)
	var output strings.Builder
	script := "git add -A && git commit -qm fix && git show HEAD:private/fence; cat " + h.write("neighbour", "canary")
	_, err := h.load(role).RunOffline(t.Context(), h.job, sandbox.Cmd{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output})
	h.must(err)
	wantText(t, "the output", output.String(), "fixed")
	wantText(t, "the output", output.String(), "No such file")

	h.settings = ""
	h.sh(role, "echo again >>private/fence; git commit -qam again")
}

func TestWithoutAJailTheImageMustBeAbleToBundle(t *testing.T) {
	h, whole := newHost(t), testenv.Image(t)
	id := testenv.Docker(t, "run", "--detach", "--network", "none", whole, "sh", "-c", `for dir in /usr/local/bin /usr/bin /bin; do rm -f $dir/find; done`)
	testenv.Docker(t, "wait", id)
	lacking := testenv.Docker(t, "commit", id)
	testenv.Docker(t, "rm", id)
	t.Cleanup(func() { testenv.Docker(t, "rmi", lacking) })
	role := func(image string) string {
		return fmt.Sprintf("sandbox: {mode: container, image: %q}, %s", image, commandAgent("echo Done. | tee work"))
	}
	result, _ := h.runAgent(role(lacking))
	wantFinished(t, result)

	h.installProgram("bwrap", "#!/bin/sh\nexit 1")
	result, _ = h.load(role(lacking)).RunAgent(t.Context(), h.job, "", io.Discard)
	wantText(t, "the failure", result.Agent.Failure, "lacks find")
	exit, err := h.load(role(whole)).RunOffline(t.Context(), h.job, sandbox.Cmd{Args: []string{"rm", "work"}})
	if err != nil || exit.Code != 0 || result.AgentStarted {
		t.Errorf("the whole image gives %+v and %v; the agent started in the other: %t", exit, err, result.AgentStarted)
	}
}

func TestAToolchainThatTheSandboxLacksIsInThePosture(t *testing.T) {
	h := newHost(t)
	h.installProgram("deno", "#!/bin/sh\n")
	t.Setenv("HOME", h.dir)
	result, _ := h.runAgent(commandAgent("true"))
	facts := fmt.Sprint(result.Posture.Facts)
	for _, want := range []string{"toolchains that the sandbox lacks", "deno", "~/bin"} {
		wantText(t, "the facts", facts, want)
	}
	result, _ = h.runAgent(commandAgent("deno") + ", sandbox: {filesystem: {read: [~/bin]}}")
	if facts := fmt.Sprint(result.Posture.Facts); result.Agent.Failure != "" || strings.Contains(facts, "deno") {
		t.Errorf("once it is listed, the failure is %q and the facts are %s", result.Agent.Failure, facts)
	}
}
