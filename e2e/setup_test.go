package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/github"
)

// setupRun is `paddock setup` in an empty directory, beside a local GitHub on which nothing is installed.
type setupRun struct {
	*world
	*process
	// link is the one that it printed, and site is the service's public URL.
	link, site string
}

// reserveAddress returns a loopback address on which nothing listens. Until the test ends, Linux gives its
// port only to a listener that asks for it by number.
func reserveAddress(t *testing.T) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	succeed(t, err)
	syscall.CloseOnExec(socket)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	succeed(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	succeed(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	succeed(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// startSetup pipes answers to the command, whose environment has env, PATH and nothing else.
func startSetup(t *testing.T, answers string, env []string, args ...string) *setupRun {
	t.Helper()
	t.Parallel()
	testenv.Bubblewrap(t)
	w := &world{tb: t, hub: hubtest.New(t), dir: testenv.ShortDir(t), log: newLogBuffer()}
	w.repo = w.hub.CreateUninstalled("acme/widgets", fakehub.Files{"README.md": "# Widgets\n"})
	w.repo.AddUser(writer, fakehub.Write)
	w.hub.EditApp(func(app *fakehub.App) { *app = fakehub.App{Name: "Unregistered", Owner: app.Owner} })

	// The public URL must be known before anything listens there.
	address := reserveAddress(t)
	s := &setupRun{world: w, site: "http://" + address}
	cmd := exec.Command(testenv.Paddock(t), append([]string{
		"setup", "--url", s.site, "--listen", address, "--github-url", w.hub.URL(), "--ca-file", w.hub.CAFile(),
	}, args...)...)
	cmd.Dir, cmd.Env = w.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir}, env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(answers), w.log, w.log
	w.must(cmd.Start())
	s.process = &process{cmd: cmd}
	t.Cleanup(func() {
		if _ = s.signal(syscall.SIGKILL); t.Failed() {
			t.Log("setup said:\n" + w.log.String())
		}
	})
	w.waitLog("Waiting for you", 1)
	s.link = regexp.MustCompile(`http\S+key=\w+`).FindString(w.log.String())
	return s
}

func (s *setupRun) visitor() *visitor {
	return newVisitor(s.tb, besideHub(s.hub, http.DefaultTransport), s.site)
}

// confirm presses "Create GitHub App" for the manifest on a set-up page, and returns where that leads.
func (s *setupRun) confirm(page answer) string {
	s.tb.Helper()
	v, form := s.visitor(), page.fields()
	form.Set("confirm", "yes")
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v.post(page.attribute(`method="post" action`), form).is(s.tb, http.StatusFound).header.Get("Location")
}

func (s *setupRun) read(name string) string {
	s.tb.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	s.must(err)
	return string(data)
}

func (s *setupRun) loadConfig() *config.Config {
	s.tb.Helper()
	cfg, err := config.Load(s.configPath())
	s.must(err)
	return cfg
}

func TestBrowserGoesFromSetupToAPullRequest(t *testing.T) {
	s := startSetup(t, "\n"+modelKey+"\n", []string{"PATH=" + testenv.NPMPath()}, "--org", "acme", "--wait", waitTimeout.String())
	b := openBrowser(t)
	b.open(s.link)
	b.sees("Create GitHub App Paddock acme for acme")
	// Somebody who had to sign in to GitHub first comes back to the link.
	b.open(s.link)
	b.click("#resume")
	b.sees("Continue to GitHub", "pull_requests")
	b.snap("setup")
	b.tabTo("#continue")
	b.press("\r")
	b.sees("Create GitHub App Paddock acme for acme")
	b.click("button[name=confirm]")
	b.sees("Install on acme")
	s.waitLog("Waiting up to", 1)
	b.click("button[value=acme]")
	s.must(s.cmd.Wait())
	contains(t, s.log.String(), "The App is installed on acme", "GitHub's webhooks arrive here", `Running "paddock doctor"`)

	wanted, err := github.AppManifest()
	s.must(err)
	app := s.hub.App()
	equal(t, "permissions", fmt.Sprint(len(app.Permissions), slices.Sorted(maps.Keys(app.Permissions))),
		fmt.Sprint(len(wanted.Permissions), slices.Sorted(maps.Keys(wanted.Permissions))))
	equal(t, "events", fmt.Sprint(app.Events), fmt.Sprint(wanted.Events))
	equal(t, "anybody can install it", app.Public, false)
	for _, name := range []string{"paddock.yml", "paddock.env", "app.pem"} {
		info, err := os.Stat(filepath.Join(s.dir, name))
		s.must(err)
		equal(t, name+"'s mode", info.Mode(), 0o600)
	}
	lacks(t, s.read("paddock.yml")+s.log.String(), modelKey, s.hub.WebhookSecret(), s.hub.ClientSecret())
	cfg := s.loadConfig()
	developer, _ := cfg.Roles.Get("developer")
	equal(t, "the developer's credentials", fmt.Sprint(developer.Credentials), "[ANTHROPIC_API_KEY]")
	equal(t, "the key", string(cfg.Credentials["ANTHROPIC_API_KEY"].Value), modelKey)

	// No test may call a real model, so a script stands in for the stock role.
	s.must(os.WriteFile(s.configPath(), []byte(s.read("paddock.yml")+fixer("echo mended >README.md")), 0o600))
	s.spawn()
	s.openLabelled("fix")
	equal(t, "outcome", s.finished(1).Outcome, "pr-opened")
	b.open(s.repo.Checks()[0].DetailsURL)
	b.signInAs(writer)
	b.sees("Opened a pull request")
}

// The README has setup run in the checkout.
func TestGitIgnoresTheFilesThatSetupWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ignored := output(t, checkout(t), []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=/dev/null"}, "sh", "-ec",
		"git init -q; git check-ignore app.pem paddock.env paddock.yml paddock-data/paddock.db manifests/kubernetes/paddock.yml")
	equal(t, "ignored", ignored, "app.pem\npaddock.env\npaddock.yml\npaddock-data/paddock.db")
}

func TestSetupTakesACodeOnlyFromItsOwnBrowser(t *testing.T) {
	s := startSetup(t, "", []string{"OPENAI_API_KEY=" + modelKey, "SSH_CONNECTION=192.0.2.1 50000 192.0.2.2 2222", "USER=ada"}, "--agent", "codex")
	root, _, _ := strings.Cut(s.link, "?")
	address := strings.Trim(strings.TrimPrefix(root, "http:"), "/")
	contains(t, s.log.String(), ":"+address+" -p 2222 ada@192.0.2.2", "taken from $OPENAI_API_KEY")

	own, other := s.visitor(), s.visitor()
	other.get(root).is(t, http.StatusForbidden, "not the set-up link")
	other.get(root+"?key=GUESS").is(t, http.StatusForbidden, "not the set-up link")
	page := own.get(s.link).is(t, http.StatusOK)
	lacks(t, other.get(s.link).is(t, http.StatusForbidden, "has been used").body, "state=", "Go on")
	other.get(root).is(t, http.StatusForbidden)
	contains(t, page.attribute(`method="post" action`), s.hub.URL()+"/settings/apps/new?state=")

	back, err := url.Parse(s.confirm(page))
	s.must(err)
	for _, state := range []string{"", "GUESS"} {
		other.get(root+"created?"+url.Values{"code": {back.Query().Get("code")}, "state": {state}}.Encode()).is(t, http.StatusForbidden, "Nothing was written")
	}
	written, err := os.ReadDir(s.dir)
	s.must(err)
	equal(t, "files", len(written), 0)

	own.get(back.String()).is(t, http.StatusOK, "Install on acme")
	s.must(s.cmd.Wait())
	for _, role := range s.loadConfig().Roles.All() {
		equal(t, role.Name, fmt.Sprint(role.Agent.Kind, role.Credentials), "codex[OPENAI_API_KEY]")
	}
}

func TestSetupKeepsTheKeyThroughAFailureAndThenServes(t *testing.T) {
	s := startSetup(t, "claude\nsk-ant-oat01-made-up\n", nil, "--org", "acme", "--remote", "--serve")
	contains(t, s.link, s.site+"/?key=")
	v := s.visitor()
	page := v.get(s.link)
	var manifest github.Manifest
	s.must(json.Unmarshal([]byte(page.fields().Get("manifest")), &manifest))
	equal(t, "webhook", manifest.Hook.URL, s.site+"/webhook")
	back := s.confirm(page)

	s.hub.Inject(fakehub.Fault{Path: "/conversions$", Times: 1, Status: http.StatusBadGateway})
	v.get(back).is(t, http.StatusInternalServerError, "not saved yet", "502")
	// A file that appears meanwhile is not replaced either.
	s.must(os.WriteFile(s.configPath(), []byte("# mine\n"), 0o600))
	v.get(back).is(t, http.StatusInternalServerError, "not saved yet", "file exists")
	equal(t, "the file", s.read("paddock.yml"), "# mine\n")
	s.must(os.Remove(s.configPath()))
	v.get(back).is(t, http.StatusOK, "Install on acme")

	key, err := os.ReadFile(s.hub.KeyFile())
	s.must(err)
	equal(t, "the App's key was kept", s.read("app.pem") == string(key), true)
	contains(t, s.read("paddock.env"), "CLAUDE_CODE_OAUTH_TOKEN=sk-ant-oat01-made-up\n")
	s.waitLog(`"listening"`, 1)
	s.visitor().get("/").is(t, http.StatusUnauthorized, "Sign in with GitHub")
	s.must(s.signal(syscall.SIGTERM))
}
