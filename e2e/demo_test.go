package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// demoCommand is `paddock demo` away from the checkout, with a temporary directory of its own and no home.
func demoCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	t.Parallel()
	testenv.Bubblewrap(t)
	cmd := exec.CommandContext(t.Context(), testenv.Paddock(t), append([]string{"demo"}, args...)...)
	cmd.Dir = testenv.ShortDir(t)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + cmd.Dir}
	return cmd
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDemoKeepsPagesAndATestThatNowPasses(t *testing.T) {
	cmd := demoCommand(t, "--keep")
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the demo asked the person's proxy for %s", r.Host)
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(proxy.Close)
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+proxy.URL, "http_proxy="+proxy.URL)
	testenv.DropRoot(t, cmd, cmd.Dir)
	stdout, err := cmd.StdoutPipe()
	succeed(t, err)
	cmd.Stderr = cmd.Stdout
	succeed(t, cmd.Start())
	var told strings.Builder
	for lines := bufio.NewScanner(stdout); !strings.Contains(told.String(), "The files stay") && lines.Scan(); {
		told.WriteString(lines.Text() + "\n")
	}
	contains(t, told.String(), "The issue became a pull request", "hears that in another turn")

	var pages strings.Builder
	for _, address := range regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindAllString(told.String(), -1) {
		resp, err := http.Get(address)
		succeed(t, err)
		_, err = io.Copy(&pages, resp.Body)
		succeed(t, err)
		resp.Body.Close()
	}
	lacks(t, pages.String(), "not found", "Not Found")
	contains(t, pages.String(), "Sign in with GitHub", "Files changed", `<a href="/acme/slugs/runs/`, "<h1>paddock / developer</h1>", "snippets.invalid")
	sessions := regexp.MustCompile(`The session pages are at (\S+)/ `).FindStringSubmatch(told.String())[1]
	contains(t, signIn(t, http.DefaultTransport, sessions, "maintainer").get("/").body, "Slugs keep every space", "pr-opened")
	lacks(t, signIn(t, http.DefaultTransport, sessions, "stranger").get("/").body, "acme/slugs")
	tourDemo(openBrowser(t), sessions)
	succeed(t, cmd.Process.Signal(os.Interrupt))
	succeed(t, cmd.Wait())

	check := exec.Command("sh", "-ec", `git clone -q paddock-demo-*/github/*.git clone; cd clone
		sh test.sh || echo "before: $?"
		git checkout -q paddock/developer/issue-1; sh test.sh; echo "after: $?"`)
	check.Dir, check.Env, check.SysProcAttr = cmd.Dir, cmd.Env, cmd.SysProcAttr
	out, _ := check.CombinedOutput()
	contains(t, string(out), "before: 1", "after: 0")
}

// tourDemo visits every kind of page, each of which must have something to show.
func tourDemo(b *browser, site string) {
	visit := func(name, selector string, parts ...string) {
		b.tb.Helper()
		b.click(selector)
		b.sees(parts...)
		b.snap("demo-" + name)
	}
	b.open(site + "/?number=1&outcome=pr-opened")
	b.signInAs("maintainer")
	visit("report", "td.fills a", "Opened a pull request", "Not stopped from")
	visit("changes", `.tabs a[href$="/changes"]`, "1 file", "A-Z_")
	visit("verification", `.tabs a[href$="/verification"]`, "The work was commit", "sh test.sh")
	visit("receipt", `.tabs a[href$="/receipt"]`, "good signature", "BEGIN PUBLIC KEY")
	visit("transcript", `.tabs a[href$="/transcript"]`, "ready-made fix", "underscores")
	visit("decisions", `.tabs a[href$="/decisions"]`, "snippets.invalid", "ceiling:", "allow:")

	// A session begins a moment after its label.
	for _, extra := range []struct{ number, name, shows string }{{"3", "approval", "wait for approval"}, {"4", "running", "Wrote example 1 of 60"}} {
		for b.open(site + "/?number=" + extra.number); !strings.Contains(b.sees("Filter"), "acme/slugs#"); {
			b.open(site + "/?number=" + extra.number)
		}
		visit(extra.name, "td.fills a", extra.shows)
	}
	b.tabTo("#text")
	b.press("Be brief.\t\r")
	b.sees("maintainer Be brief.", "Your message is on its way")
	b.snap("demo-corrected")
	visit("setup", `.tabs a[href$="/setup"]`, "git version")
	visit("list", ".brand", "waits for approval", "running")
	visit("spend", `.bar a[href$="/spend"]`, "Export CSV", "acme/slugs")
	b.open(site + "/?number=3")
	visit("waiting", "td.fills a", "+# Slugs", "Publish")
	b.tabTo("#publish")
	b.press("\r")
	b.sees("pr-opened", "Approved for publishing", "Receipt")
}

func TestDemoFailsWithoutBubblewrap(t *testing.T) {
	cmd := demoCommand(t)
	succeed(t, os.Symlink(testenv.Program(t, "git"), filepath.Join(cmd.Dir, "git")))
	cmd.Env = append(cmd.Env, "PATH="+cmd.Dir)
	out, _ := cmd.CombinedOutput()
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 1)
	contains(t, string(out), "the demo did not work", "bubblewrap")
	lacks(t, string(out), "The issue became")
}

func TestDemoInAContainer(t *testing.T) {
	cmd := demoCommand(t, "--mode", "container")
	cmd.Env = append(cmd.Env, "DOCKER_HOST="+testenv.EngineHost(t))
	out, _ := cmd.CombinedOutput()
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 0)
	contains(t, string(out), "mode: container", "Refused: snippets.invalid:443")
}

func TestDemoInABox(t *testing.T) {
	cmd := demoCommand(t, "--mode", "box")
	testenv.DropRoot(t, cmd, cmd.Dir)
	out, _ := cmd.CombinedOutput()
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 0)
	contains(t, string(out), "mode: box", "Refused: snippets.invalid:443", "The issue became a pull request")
}

func TestDemoWithClaudeCode(t *testing.T) {
	const key = "made-up-key-0123456789"
	cmd := demoCommand(t, "--agent", "claude-code")
	testenv.NPMProgram(t, "claude")
	model := fakemodel.Start(t, key, fakemodel.Bash(`ls; sed -i 's|s/ /-/|&g|' slug.sh && sh test.sh`), fakemodel.Say("Every space is replaced now."))
	roots := filepath.Join(cmd.Dir, "roots.pem")
	succeed(t, os.WriteFile(roots, model.CA, 0o600))
	cmd.Env = append(cmd.Env, "PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots, "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+model.URL)

	out, _ := cmd.CombinedOutput()
	equal(t, "exit status", cmd.ProcessState.ExitCode(), 0)
	contains(t, string(out), "The rest is real: claude-code calls "+model.Host, "Every space is replaced now.", "s/ /-/g")
	lacks(t, string(out), key)
	contains(t, model.Prompt(), "Slugs keep every space")
}
