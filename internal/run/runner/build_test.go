package runner_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/sandbox"
)

const builder = "sandbox: {mode: container, build: .}"

func TestParseBuild(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.set("docker: {build: true}\nceiling: {images: ['debian:*', 'ubuntu:24.04']}")
	r := h.load(builder)
	for text, want := range map[string]sandbox.Build{
		"\ufeff{}\r\n": {BaseImage: "ubuntu:24.04"},
		`{"base_image": "debian:12", "workdir": "/w", "secrets": [], "install_commands": ["b"], "setup_commands": ["a"], "env": ["A=1"]}`: {
			BaseImage: "debian:12", Env: []string{"A=1"}, Commands: []string{"a", "b"},
		},
		`{"env": {"B": "2", "A": "1"}}`: {BaseImage: "ubuntu:24.04", Env: []string{"A=1", "B=2"}},
	} {
		got, err := r.ParseBuild(h.job.Role, []byte(text))
		if diff := cmp.Diff(&want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
	for text, want := range map[string]string{
		``:                                   "write one JSON object",
		`{} {}`:                              "text follows",
		`{"setup_command": []}`:              `unknown field "setup_command"`,
		`{"base_image": "debian\nRUN true"}`: "not an image's name",
		`{"base_image": "private/images"}`:   "above the ceiling",
		`{"secrets": ["KEY=env://KEY"]}`:     "a build gets no secrets",
		`{"services": [{"name": "db"}]}`:     "no services",
		strings.Repeat(" ", 40<<10) + "{}":   "larger than 32 KiB",
		`{"setup_commands": [` + strings.Repeat(`"a",`, 100) + `"a"]}`: "more than 100 commands",
	} {
		_, err := r.ParseBuild(h.job.Role, []byte(text))
		wantText(t, "the error", fmt.Sprint(err), want)
		wantText(t, "the error", fmt.Sprint(err), ".container-use/environment.json: ")
	}
}

func TestOnlyALastingDirectoryDefinesItsOwnImage(t *testing.T) {
	t.Parallel()
	h, base := newHost(t), testenv.Image(t)
	h.set("docker: {build: true, build_network: none}\nceiling: {images: [%q]}", base)
	h.write("data/session/work/.container-use/environment.json", fmt.Sprintf(`{"base_image": %q, "env": ["BUILT=yes"]}`, base))
	r := h.load(builder)
	t.Cleanup(func() {
		label := "label=app.paddock.installation=" + filepath.Join(h.dir, "data", "docker")
		testenv.Docker(t, "image", "prune", "--all", "--force", "--filter", label)
	})
	_, err := r.Run(t.Context(), h.job, sandbox.Cmd{Args: []string{"true"}})
	wantText(t, "a session's error", fmt.Sprint(err), "never read from a session's workspace")

	h.job.Workspace.Throwaway = false
	out, _ := h.sh(builder, `echo "$BUILT"; (echo {} >`+runner.DefinitionPath(h.job.Role)+`) 2>&1 || true`)
	wantText(t, "the output", out, "yes\n")
	wantText(t, "the output", out, "Read-only file system")
}

func TestAnImageWithoutGitFailsBeforeTheAgentStarts(t *testing.T) {
	t.Parallel()
	h, base := newHost(t), testenv.Image(t)
	id := testenv.Docker(t, "create", base, "sh", "-c", `while git=$(command -v git); do rm "$git"; hash -r; done`)
	testenv.Docker(t, "start", "--attach", id)
	image := testenv.Docker(t, "commit", id)
	testenv.Docker(t, "rm", id)
	t.Cleanup(func() { testenv.Docker(t, "rmi", image) })

	r := h.load(fmt.Sprintf("agent: {command: [touch, ran]}, sandbox: {mode: container, image: %q}", image))
	_, err := r.RunAgent(t.Context(), h.job, "", io.Discard)
	wantText(t, "the error", fmt.Sprint(err), "lacks git")
	wantText(t, "the agent's file", h.inWorkspace("ran"), "absent")
}
