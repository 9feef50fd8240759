package runner_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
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
