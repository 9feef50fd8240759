package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// signInAs goes, by keyboard as far as the pages are Paddock's, from the sign-in page back to the page that asked for it.
func (b *browser) signInAs(login string) {
	b.tb.Helper()
	b.sees("Sign in with GitHub")
	b.tabTo("#sign-in")
	b.press("\r")
	b.sees("Authorize")
	b.click(`button[value="` + login + `"]`)
	b.sees("Sign out")
}

func TestBrowserFollowsASessionLiveAndActsOnIt(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	w := startPages(t, pagesSetup{tls: true, prefix: "/paddock", yaml: fixer(
		`echo 'first ` + markup + `'; ` + pause + `; echo second; curl -s http://refused.invalid/ >/dev/null; sleep 600`)})
	b := openBrowser(t)
	w.openLabelled("fix")
	resume := w.paused()

	b.open(w.detailsLink(1))
	b.sees("Sign in with GitHub")
	b.snap("sign-in")
	b.signInAs(writer)
	lacks(t, b.sees("The widget is broken", "running", "first "+markup), "second\n")
	b.evaluate("window.stayed = true")
	resume()
	equal(t, "times that the first line is shown", strings.Count(b.sees("second\n"), "first"), 1)
	equal(t, "the page was not loaded again", b.evaluate("window.stayed"), "true")
	b.snap("live")

	b.prefer("light")
	light := b.evaluate("getComputedStyle(document.body).backgroundColor")
	b.prefer("dark")
	equal(t, "dark is as light", b.evaluate("getComputedStyle(document.body).backgroundColor") == light, false)

	b.tabTo(`.tabs a[href$="/decisions"]`)
	b.press("\r")
	b.sees("refused.invalid", "Paddock's own probe")
	b.snap("decisions")
	b.tabTo("[name=q]")
	b.press("REFUSED.invalid\r")
	w.poll("the search", func() bool { return !strings.Contains(b.sees("refused.invalid"), "own probe") })

	b.tabTo("#cancel")
	b.press("\r")
	b.sees("cancelled", "Re-run")
	b.click(`.tabs a[href$="/report"]`)
	b.sees("writer cancelled it", "Not stopped from")
	b.snap("report")

	b.tabTo("#rerun")
	b.press("\r")
	b.sees("Go to the next session")
	b.click("#successor")
	b.sees("running", "first")
	b.click(".brand")
	b.sees("Sessions", "running", "cancelled", "acme/widgets#1")
	b.snap("list")
	w.mustPaddock("sessions", "cancel", w.sessions()[0].ID)
	w.finished(2)
}

func TestBrowserIsRefusedAndLosesAnOpenPage(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer("echo private words; " + pause)})
	b := openBrowser(t)
	w.openLabelled("fix")
	resume := w.paused()
	page := w.detailsLink(1)

	b.open(page)
	b.signInAs(stranger)
	lacks(t, b.sees("There is no such session"), "widget")
	b.snap("refused")
	b.click("#sign-out")
	b.sees("Sign in with GitHub")

	b.open(page)
	b.signInAs(triager)
	lacks(t, b.sees("private words"), "Cancel")
	w.repo.AddUser(triager, fakehub.None)
	lacks(t, b.sees("There is no such session"), "private words")
	resume()
	w.finished(1)
}

// The real CLIs write these transcripts, so a change in their formats shows here.
func TestTranscriptsOfTheRealAgentsAreReadable(t *testing.T) {
	t.Parallel()
	for _, agent := range []struct{ program, settings, variable, endpoint, path, started string }{
		{"claude", "{kind: claude-code}", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "Claude Code started"},
		{"codex", "{kind: codex, model: " + fakemodel.CodexModel + "}", "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "Codex started"},
	} {
		t.Run(agent.program, func(t *testing.T) {
			testenv.NPMProgram(t, agent.program)
			model := fakemodel.Start(t, modelKey,
				fakemodel.Bash("cat README.md"),
				fakemodel.Bash("echo one; echo two; exit 3"),
				fakemodel.MCP("paddock", "notes_write", `{"text": "The widget is in README.md."}`),
				fakemodel.Say("I **looked** at `README.md`:\n\n- it has a heading\n- and <b>nothing</b> else"))
			w := newPages(t, pagesSetup{yaml: `private_hosts: ["` + model.Host + `"]
credentials:
  ` + agent.variable + `: {value: ` + modelKey + `, hosts: ["` + model.Host + `"]}
roles:
  fix:
    triggers: [{label: fix}]
    prompt: Look.
    tools: [notes_write]
    agent: ` + agent.settings + `
    credentials: [` + agent.variable + `]
    env: {` + agent.endpoint + `: "` + model.URL + agent.path + `"}
`})
			roots := filepath.Join(w.dir, "roots.pem")
			w.must(os.WriteFile(roots, model.CA, 0o600))
			w.routeTo(w.spawn("PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots).url)
			w.openLabelled("fix")
			path := "/sessions/" + w.finished(1).ID + "/transcript"

			viewer := w.as(writer)
			page := viewer.get(path).is(t, http.StatusOK, agent.started, "cat README.md", "<code># Widgets</code>", `class="result failed"`, "Exit code 3",
				`<b class="tool">paddock</b> <code>notes_write</code>`, "<strong>looked</strong>", "&lt;b&gt;nothing", "finished")
			lacks(t, page.body, "&#34;type&#34;:", modelKey)
			last := strings.TrimSpace(viewer.get(path + ".txt").body)
			equal(t, "the download is the CLI's JSON", json.Valid([]byte(last[strings.LastIndex(last, "\n{")+1:])), true)

			if os.Getenv("PADDOCK_TEST_SCREENSHOTS") != "" {
				b := openBrowser(t)
				b.open(w.site + path)
				b.signInAs(writer)
				b.snap("transcript-" + agent.program)
			}
		})
	}
}

// detailsLink returns where the comment of a session that is running leads.
func (w *world) detailsLink(number int) string {
	w.tb.Helper()
	link := regexp.MustCompile(`\[Details\]\(<?([^>)]+)`).FindStringSubmatch(w.lastComment(number))
	if link == nil {
		w.tb.Fatalf("no link to the session's page in:\n%s", w.lastComment(number))
	}
	return link[1]
}
