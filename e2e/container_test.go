package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

const definitionFile = "env/.container-use/environment.json"

func inImage(image string, settings ...string) string {
	return "sandbox: {" + strings.Join(append(settings, "mode: container", "image: '"+image+"'"), ", ") + "}"
}

func (w *world) installationLabel() string {
	return "app.paddock.installation=" + filepath.Join(w.dataDir(), "docker")
}

// onEngine lists the ids of this installation's containers or images.
func (w *world) onEngine(command ...string) []string {
	w.tb.Helper()
	return strings.Fields(testenv.Docker(w.tb, append(command, "--quiet", "--filter", "label="+w.installationLabel())...))
}

func (w *world) containers() []string { return w.onEngine("ps", "--all") }

func TestASessionInAContainer(t *testing.T) {
	image := testenv.Image(t)
	w := start(t, fixer(`echo first >first.txt; git add -A; git commit -qm "Pushed from inside"; git push -q
		git ls-remote https://refused.invalid/a.git 2>/dev/null || echo "It was refused."
		env >env.txt; `+pause, "credentials: [MODEL_KEY]", inImage(image)))
	w.openLabelled("fix")
	resume := w.paused()
	inspected := testenv.Docker(t, "inspect", w.containers()[0])
	lacks(t, inspected, modelKey, "MODEL_KEY", "GH_TOKEN")
	contains(t, w.repo.Tree(issueBranch)["first.txt"].Content, "first")
	resume()

	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.PROpened)
	env := w.repo.Tree(issueBranch)["env.txt"].Content
	contains(t, env, "MODEL_KEY=", "GH_TOKEN=", "PADDOCK_REPO=acme/widgets")
	lacks(t, env, modelKey)
	digest := testenv.Docker(t, "inspect", "--format", "{{.Id}}", image)
	contains(t, w.checkOf(session.ID, "").Summary, "`container`", "refused.invalid", digest)
	equal(t, "containers left", len(w.containers()), 0)
}

func TestAContainerSessionThatFails(t *testing.T) {
	image := testenv.Image(t)
	for name, test := range map[string]struct {
		yaml    string
		outcome roles.Outcome
		want    string
	}{
		"timeout":       {fixer("sleep 600", "timeout: 1s", inImage(image)), roles.TimedOut, "raise the role's timeout"},
		"out of memory": {fixer("cat /dev/zero >/tmp/large", inImage(image, "limits: {memory: 200MiB}")), roles.Failed, "ran out of memory"},
		"no agent":      {"roles:\n  fix: {triggers: [{label: fix}], prompt: Fix it., agent: {command: [mender]}, " + inImage(image) + "}\n", roles.Failed, "lacks mender"},
		"no engine":     {"docker: {host: 'unix://" + t.TempDir() + "/s'}\n" + fixer("true", inImage(image)), roles.Failed, "no Docker engine answers"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, test.yaml)
			number := w.openLabelled("fix")
			equal(t, "outcome", w.finished(1).Outcome, test.outcome)
			contains(t, w.lastComment(number), test.want)
			equal(t, "containers left", len(w.containers()), 0)
		})
	}
}

func TestNoContainerOutlivesACancelOrARestart(t *testing.T) {
	t.Parallel()
	image := testenv.Image(t)
	w := newWorld(t, setup{yaml: fixer(pause, inImage(image))})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	killed := w.containers()[0]
	_ = service.signal(syscall.SIGKILL)
	// What a service leaves if it is killed between creating a container and starting it.
	stuck := testenv.Docker(t, "create", "--label", w.installationLabel(), "--label", "app.paddock.lease="+w.dir, image, "true")

	w.spawn()
	w.waitTurns(2)
	w.poll("the second try's container to be the only one", func() bool {
		ids := w.containers()
		return len(ids) == 1 && ids[0] != killed && !strings.HasPrefix(stuck, ids[0])
	})
	w.mustPaddock("sessions", "cancel", w.sessions()[0].ID)
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	equal(t, "containers left", len(w.containers()), 0)
}

// buildingWorld has a role whose image is built from the repository's definition.
func buildingWorld(t *testing.T, ceiling, definition string) *world {
	t.Helper()
	t.Parallel()
	testenv.EngineHost(t)
	w := newWorld(t, setup{
		yaml: fmt.Sprintf("docker: {build: true, build_network: none}\nceiling: {images: [%q]}\n", ceiling) +
			fixer(`cat /built >seen.txt`, "sandbox: {mode: container, build: env}"),
		files: fakehub.Files{definitionFile: definition},
	})
	t.Cleanup(func() {
		if images := w.onEngine("images"); len(images) > 0 {
			testenv.Docker(t, append([]string{"rmi", "--force"}, images...)...)
		}
	})
	return w
}

func definitionOf(base, command string) string {
	return fmt.Sprintf(`{"base_image": %q, "setup_commands": [%q]}`, base, command)
}

func TestAPullRequestCannotChooseItsImage(t *testing.T) {
	base := testenv.Image(t)
	w := buildingWorld(t, base, definitionOf(base, "echo from the default branch >/built"))
	service := w.spawn()
	w.repo.Commit(writer, "change", "Choose another image", fakehub.Files{definitionFile: definitionOf(base, "echo from the pull request >/built")})
	w.repo.Label(writer, w.repo.OpenPull(writer, fakehub.NewPull{Head: "change", Title: "A change"}), "fix")

	session := w.finished(1)
	equal(t, "what the agent saw", w.repo.Tree("change")["seen.txt"].Content, "from the default branch\n")
	contains(t, w.checkOf(session.ID, "").Summary, "Build network: `none`", "Built image digest")
	equal(t, "built images", len(w.onEngine("images")), 1)

	w.must(service.signal(syscall.SIGTERM))
	text, err := os.ReadFile(w.configPath())
	w.must(err)
	w.must(os.WriteFile(w.configPath(), []byte(strings.Replace(string(text), "build: true", "build: true, keep_built: 1s", 1)), 0o600))
	w.spawn()
	w.poll("the unused image to be removed", func() bool { return len(w.onEngine("images")) == 0 })
}

func TestABuildThatIsRefusedOrFails(t *testing.T) {
	base := testenv.Image(t)
	for want, test := range map[string]struct{ ceiling, definition string }{
		"add it to ceiling.images": {"debian", definitionOf(base, "true")},
		"compiler says 42":         {base, definitionOf(base, "echo compiler says $((6*7)); false")},
	} {
		t.Run(want, func(t *testing.T) {
			w := buildingWorld(t, test.ceiling, test.definition)
			w.serve()
			number := w.openLabelled("fix")
			equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
			contains(t, w.lastComment(number), want)
		})
	}
}
