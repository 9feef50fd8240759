package runner_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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
		`{"env": {"PATH": "/b:$PATH", "A": "1"}}`: {BaseImage: "ubuntu:24.04", Env: []string{"A=1", "PATH=/b:$PATH"}},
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
		`{"base_image": "paddock-build:1"}`:  "a repository's build",
		`{"env": ["ANTHROPIC_MODEL=x"]}`:     "only the operator may set",
		`{"env": {"ld_preload": "x"}}`:       "only the operator may set",
		`{"env": ["HTTPS_PROXY=x"]}`:         "a variable that Paddock sets",
		`{"env": ["A"]}`:                     "NAME=value",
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

func TestABuildHasTheRolesHostsAndNoCredential(t *testing.T) {
	t.Parallel()
	h, base := newHost(t), testenv.Image(t, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a package") }))
	defer server.Close()
	host := server.Listener.Addr().String()
	h.set("docker: {build: true}\nceiling: {images: [%q]}\nprivate_hosts: [%q]", base, host)
	h.set("credentials: {KEY: {value: '${KEY}', hosts: [%q]}}", host)
	h.job.Workspace.Build = &sandbox.Build{BaseImage: base, Commands: []string{
		`curl -fsS ` + server.URL + ` >/got && ls /sys/class/net >>/got && test -s "$SSL_CERT_FILE" && test -z "$KEY"`,
	}}
	t.Cleanup(func() {
		label := "label=app.paddock.installation=" + filepath.Join(h.dir, "data", "docker")
		testenv.Docker(t, "image", "prune", "--all", "--force", "--filter", label)
	})
	out, result := h.sh(fmt.Sprintf("credentials: [KEY], sandbox: {mode: container, build: ., network: {allow: [%q]}}", host), "cat /got")
	if out != "a packagelo" || len(result.Posture.Widenings) > 0 {
		t.Errorf("the build got %q, with the widenings %q", out, result.Posture.Widenings)
	}
	wantText(t, "the posture", fmt.Sprint(result.Posture), "{image build network [reaching any host but "+host)
	wantText(t, "the decisions", fmt.Sprint(result.Decisions.Tallies), host)

	// A role that lacks the host is not handed the image that had it, and its credential's host is not the build's.
	_, err := h.load("credentials: [KEY], "+builder).Run(t.Context(), h.job, sandbox.Cmd{Args: []string{"true"}})
	wantText(t, "the error", fmt.Sprint(err), "403")
	wantText(t, "the error", fmt.Sprint(err), "sandbox.network.allow")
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
