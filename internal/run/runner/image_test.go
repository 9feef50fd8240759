package runner_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// derivedImage returns an image that is base after a script, with Dockerfile instructions applied.
func derivedImage(t *testing.T, base, script string, instructions ...string) string {
	t.Helper()
	name := "derived-" + strings.ToLower(rand.Text())
	testenv.Docker(t, "run", "--network", "none", "--name", name, base, "sh", "-ec", script)
	commit := []string{"commit"}
	for _, instruction := range instructions {
		commit = append(commit, "--change", instruction)
	}
	testenv.Docker(t, append(commit, name, name)...)
	testenv.Docker(t, "rm", name)
	t.Cleanup(func() { testenv.Docker(t, "rmi", name) })
	return name
}

func TestAnImageWithoutTheAgentWorksAsItIs(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		// Debian's profile resets PATH like this, and its C library has these other names.
		image := derivedImage(t, testenv.Image(t, "node"), `mkdir -p /opt/bin /go; cp /bin/cat /opt/bin/tool; echo PATH=/usr/bin:/bin >/etc/profile
			cd "$(dirname "$(find /lib/ /usr/lib/ -name libc.so.6 | head -1)")"
			for name in librt.so.1 libdl.so.2 libpthread.so.0; do test -e $name || ln -s libc.so.6 $name; done`,
			"ENV PATH=/opt/bin:/usr/local/bin:/usr/bin:/bin NODE_OPTIONS=--title=from-image CARGO_HOME=/go")
		_, role := h.script(c, fakemodel.Bash(`{ node -p process.title | tool; mkdir -p "$CARGO_HOME/registry" && echo fetched; `+
			`touch /.paddock/agent/files/node_modules/*/ ; } >seen 2>&1`), fakemodel.Say("Done."))
		result, _ := h.runAgent(role + ", sandbox: {mode: container, image: " + image + "}")
		wantText(t, "the failure", result.Agent.Failure, "")
		wantText(t, "what the agent saw", h.inWorkspace("seen"), "from-image\nfetched\n")
		wantText(t, "what the agent saw", h.inWorkspace("seen"), "Read-only file system")
		wantText(t, "the facts", fmt.Sprint(result.Posture.Facts), "the host's "+c.program)
	})
}

func TestAnImageThatLacksWhatTheAgentNeedsIsRefused(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		image := derivedImage(t, testenv.Image(t), "rm -f /bin/bash /usr/bin/bash /usr/local/bin/bash")
		_, role := h.script(c)
		result, err := h.load(role+", sandbox: {mode: container, image: "+image+"}").RunAgent(t.Context(), h.job, "", io.Discard)
		wantText(t, "the error", fmt.Sprint(err), map[string]string{"claude": "lacks bash (", "codex": "node"}[c.program])
		if result.AgentStarted {
			t.Error("the agent started")
		}
	})
}
