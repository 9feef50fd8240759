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

	b.open(w.detailsLink())
	b.sees("Sign in with GitHub")
	b.snap("sign-in")
	b.signInAs(writer)
	lacks(t, b.sees("The widget is broken", "running", "first "+markup), "second\n")
	b.evaluate("window.stayed = true")
	b.tabTo("#text")
	b.press("half a thought")
	resume()
	equal(t, "times that the first line is shown", strings.Count(b.sees("second\n"), "first"), 1)
	equal(t, "the page was not loaded again", b.evaluate("window.stayed"), "true")
	b.sees("The agent is at work", "refused.invalid:80")
	equal(t, "what was being typed", b.evaluate("document.activeElement.value"), "half a thought")
	b.snap("live")

	b.prefer("light")
	light := b.evaluate("getComputedStyle(document.body).backgroundColor")
	b.prefer("dark")
	equal(t, "dark is as light", b.evaluate("getComputedStyle(document.body).backgroundColor") == light, false)

	b.tabTo(`.tabs a[href$="/decisions"]`)
	b.press("\r")
	b.sees("refused.invalid", "Paddock's own probe", "What to change")
	b.snap("decisions")
	b.tabTo("[name=q]")
	b.press("REFUSED.invalid\r")
	w.poll("the search", func() bool { return !strings.Contains(b.sees("refused.invalid"), "own probe") })

	b.tabTo("#cancel")
	b.press("\r")
	b.sees("Re-run", "writer cancelled it", "Not stopped from")
	b.snap("report")

	b.tabTo("#rerun")
	b.press("\r")
	b.sees("The agent is at work", "first <img")
	contains(t, b.evaluate("location.pathname"), w.sessions()[0].ID)

	// The focus stays on a link whose part of the page is replaced.
	b.tabTo(`#summary a[href$="/issues/1"]`)
	w.mustPaddock("sessions", "cancel", w.sessions()[0].ID)
	b.sees("Re-run")
	equal(t, "the focus", b.evaluate("document.activeElement.textContent"), "issue #1")

	b.click(".brand")
	b.sees("Filter", "cancelled", "acme/widgets#1")
	b.snap("list")
	b.tabTo("[name=number]")
	b.press("1 \r")
	b.sees("Clear", "acme/widgets#1")
	b.evaluate("window.former = true")
	b.tabTo("[name=number]")
	b.press("0\r")
	b.sees("not the number of an issue")
	b.evaluate("history.back()")
	w.poll("the former page to load again", func() bool {
		return b.holds(`document.readyState == "complete" && !window.former && document.body.innerText.includes("acme/widgets#1")`)
	})
	equal(t, "the filter after Back", b.evaluate("document.querySelector('[name=number]').value"), "1")

	// Another tab signs out, and this one's page has no news to look for.
	b.evaluate(`fetch(document.querySelector("#sign-out").form.action, {method: "POST"})`)
	lacks(t, b.sees("Sign in with GitHub"), "widgets")
}

func TestBrowserIsRefusedAndLosesAnOpenPage(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer("echo private words; " + pause)})
	b := openBrowser(t)
	w.openLabelled("fix")
	resume := w.paused()
	page := w.detailsLink()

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

func TestBrowserPutsEachResultUnderItsCall(t *testing.T) {
	call := func(id string) string {
		return `echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"` + id + `","name":"Bash","input":{"command":"call-` + id + `"}}]}}'; `
	}
	result := func(id string) string {
		return `echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"` + id + `","content":"result-` + id + `"}]}}'; `
	}
	w := newPages(t, pagesSetup{yaml: "roles:\n  fix: {triggers: [{label: fix}], prompt: Look., agent: {kind: claude-code}, credentials: [ANTHROPIC_API_KEY]}\n" +
		"credentials:\n  ANTHROPIC_API_KEY: {value: " + modelKey + ", hosts: [api.anthropic.com]}\n"})
	// No scripted model can make the real one's results come in this order, with a page looking on.
	bin := testenv.ShortDir(t)
	w.must(os.WriteFile(filepath.Join(bin, "claude"), []byte("#!/bin/sh\n"+call("a")+call("b")+call("c")+result("b")+pause+"; "+result("a")+result("c")+"sleep 600"), 0o755))
	w.routeTo(w.spawn("PATH=" + bin + ":" + os.Getenv("PATH")).url)
	b := openBrowser(t)
	w.openLabelled("fix")
	resume := w.paused()
	b.open(w.detailsLink())
	b.signInAs(writer)
	b.sees("result-b")
	resume()
	for _, when := range []string{"as they come", "once loaded again"} {
		steps := regexp.MustCompile(`(call|result)-\w|earlier`).FindAllString(b.sees("result-c"), -1)
		equal(t, "the steps "+when, strings.Join(steps, " "), "call-a result-a call-b result-b call-c result-c")
		b.open(w.detailsLink())
	}
	w.mustPaddock("sessions", "cancel", w.sessions()[0].ID)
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

// detailsLink returns where the first issue's comment leads while its session runs.
func (w *world) detailsLink() string {
	w.tb.Helper()
	const number = 1
	w.waitComment(number)
	link := regexp.MustCompile(`\[Details\]\(<?([^>)]+)`).FindStringSubmatch(w.lastComment(number))
	if link == nil {
		w.tb.Fatalf("no link to the session's page in:\n%s", w.lastComment(number))
	}
	return link[1]
}
