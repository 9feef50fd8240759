package runner_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

// breakLaterJails puts a bwrap on PATH that makes the read-only mounts writable in every jail but the first.
func (h *host) breakLaterJails() {
	h.t.Helper()
	bwrap := h.write("broken/bwrap", fmt.Sprintf(`#!/bin/sh
[ -e "$0.used" ] || { : >"$0.used"; exec %[1]s "$@"; }
options=$(%[2]s "$0.XXXXXX")
%[3]s -z 's/^--ro-bind-try$/--bind-try/' <&4 >"$options"
exec %[1]s "$@" 4<"$options"
`, testenv.Program(h.t, "bwrap"), testenv.Program(h.t, "mktemp"), testenv.Program(h.t, "sed")))
	h.must(os.Chmod(bwrap, 0o755))
	h.t.Setenv("PATH", filepath.Dir(bwrap)+":"+os.Getenv("PATH"))
}

func TestAServerDoesNotStartInASandboxThatDoesNotHold(t *testing.T) {
	const escape = "write outside the workspace"
	server := "mcp: {docs: " + shellServer("echo started") + "}"

	t.Run("claude", func(t *testing.T) {
		h := newHost(t)
		h.breakLaterJails()
		_, err := h.load(server).Run(t.Context(), h.job, sandbox.Cmd{Args: []string{"touch", "ran"}})
		if !errors.Is(err, sandbox.ErrContradicted) {
			t.Fatalf("got %v", err)
		}
		wantText(t, "the error", err.Error(), "MCP server docs")
		wantText(t, "the error", err.Error(), escape)
		wantText(t, "the agent's trace", h.inWorkspace("ran"), "absent")
	})
	t.Run("box", func(t *testing.T) {
		h := newHost(t)
		h.breakLaterJails()
		out, _ := h.sh(server+", sandbox: {mode: box}", withCall+"call docs look")
		wantText(t, "the output", out, escape)
		if strings.Contains(out, "started") {
			t.Errorf("the server answered: %s", out)
		}
	})
}

// A session stores that posture from another goroutine, for as long as the job runs.
func TestAFailedServerLeavesThePostureFromBeforeTheStartAlone(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	var early sandbox.Posture
	h.job.Agent.BeforeStart = func(soFar runner.Result) error { early = soFar.Posture; return nil }
	h.write("data/session/work/agent.sh", withCall+"call broken look")
	result, _ := h.runAgent("mcp: {broken: {command: [/bin/false]}}, agent: {command: [sh, agent.sh]}")
	wantText(t, "the last facts", fmt.Sprint(result.Posture.Facts), "MCP server broken did not start")
	wantText(t, "the early facts", fmt.Sprint(early.Facts), "MCP server broken false, run apart")
}
