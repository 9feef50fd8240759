package e2e

import (
	"fmt"
	"html"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/roles"
)

// submit presses a button of a session's page, with more fields as name and value.
func (v *visitor) submit(session, button string, more ...string) answer {
	v.tb.Helper()
	form := v.get("/sessions/" + session).fields()
	for i := 0; i < len(more); i += 2 {
		form.Set(more[i], more[i+1])
	}
	return v.post("/sessions/"+session+"/"+button, form)
}

// arrives loads a page again until it leads to a session other than from, and returns that one's id.
func (w *pagesWorld) arrives(v *visitor, page answer, from string) string {
	w.tb.Helper()
	w.poll("the page to lead to the new session", func() bool {
		page = v.get(page.url.String())
		return !strings.Contains(page.url.Path, from)
	})
	return strings.Split(page.url.Path, "/")[2]
}

func TestRerunLeadsToItsOwnSessionOrSaysWhyThereIsNone(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer(pause)})
	number := w.openLabelled("fix")
	w.paused()()
	first, author := w.finished(1).ID, w.as(writer)
	for n := 2; n <= 3; n++ { // The second time, the session has a later one already.
		started := w.arrives(author, author.submit(first, "rerun"), first)
		resume := w.paused()
		equal(t, "where a second press leads", w.arrives(author, author.submit(first, "rerun"), first), started)
		resume()
		equal(t, "where the press led", started, w.finished(n).ID)
	}

	w.repo.Commit(admin, "main", "Break the roles", fakehub.Files{".github/paddock.yml": "roles: {fix: {timeout: soon}}\n"})
	author.submit(first, "rerun").is(t, http.StatusForbidden, "was not run again", ".github/paddock.yml:1", "timeout")
	w.repo.Commit(admin, "main", "Disable the role", fakehub.Files{".github/paddock.yml": "roles: {fix: {disabled: true}}\n"})
	author.submit(first, "rerun").is(t, http.StatusForbidden, "removed or disabled")
	w.repo.Close(admin, number)
	author.submit(first, "rerun").is(t, http.StatusForbidden, "the issue is closed")
	author.submit(first, "tell", "text", "Keep <these> words.").is(t, http.StatusForbidden, "the issue is closed", "Keep &lt;these&gt; words.")
	author.submit(first, "tell", "text", " \r\n").is(t, http.StatusBadRequest, "it is empty")
	author.submit(first, "tell", "text", strings.Repeat("x", 70_000)).is(t, http.StatusRequestEntityTooLarge, "too long")
	author.get("/sessions/"+first+"/report?request=page-gone").is(t, http.StatusOK, "dropped before a session took it")
	w.waitIdle()
	equal(t, "sessions", len(w.sessions()), 3)
}

func TestPageTakesACorrectionAndPublishesWhatItShowed(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer(painter(pause)+"; seq 40000 >long", "publish: on-approval", "verify: [test -s paint]",
		"setup: [echo getting ready, 'test -e paint || { "+pause+"; }']")})
	w.openLabelled("fix")
	resume := w.paused()
	id, owner := w.sessions()[0].ID, w.as(admin)
	path := "/sessions/" + id
	w.poll("set-up's output", func() bool { return strings.Contains(owner.get(path).body, "\ngetting ready") })
	owner.get(path).is(t, http.StatusOK, "Setting up the workspace")
	resume()
	w.poll("the agent", func() bool { return strings.Contains(owner.get(path).body, "painting\n") })
	resume = w.paused()
	owner.get(path+"/report").is(t, http.StatusOK, "The agent is at work", "harmless escapes")
	// One form is sent again, as after a double click, and then with other words, as after Back.
	form := owner.get(path).fields()
	for _, text := range []string{"Be quick.", "Be quick.", "Paint it\r\nin blue."} {
		form.Set("text", text)
		page := owner.post(path+"/tell", form).is(t, http.StatusOK, "<b>admin</b> "+strings.ReplaceAll(text, "\r", ""))
		equal(t, "copies of the first message", strings.Count(page.body, "<b>admin</b> Be quick."), 1)
	}
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)

	// The check run has room for a sixth of this.
	changes := owner.get(path).is(t, http.StatusOK, `id="publish"`, "4 files", "Page 1 of 14")
	owner.get(path+"/changes?page=14").is(t, http.StatusOK, "<td>40000</td><td>&#43;40000</td>", "&#43;blue")
	owner.get(path+"/changes.diff").is(t, http.StatusOK, "\n+1\n", "\n+40000\n")
	owner.get(path+"/verification").is(t, http.StatusOK, "test -s paint", "passed")
	owner.get(path+"/receipt.json").is(t, http.StatusNotFound, "has no receipt")
	owner.submit(id, "publish", "head", strings.Repeat("0", 40)).is(t, http.StatusForbidden, "Nothing was published", "read them again")
	equal(t, "the branch", w.repo.Head(issueBranch), "")

	for range 2 {
		owner.post(path+"/publish", changes.fields()).is(t, http.StatusOK)
	}
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantBlue()
	receipt := owner.get(path+"/receipt").is(t, http.StatusOK, "good signature", w.repo.Head(issueBranch), "<dt>Steered by</dt><dd>admin", "<dt>Approved by</dt><dd>admin")
	key, envelope := filepath.Join(w.dir, "key.pem"), filepath.Join(w.dir, "receipt.json")
	w.must(os.WriteFile(key, []byte(html.UnescapeString(regexp.MustCompile(`(?s)-----BEGIN.*KEY-----\n`).FindString(receipt.body))), 0o600))
	w.must(os.WriteFile(envelope, []byte(owner.get(path+"/receipt.json").body), 0o600))
	w.mustPaddock("receipt", "verify", envelope, "--key", key, "--commit", w.repo.Head(issueBranch))
}

func TestPageTakesAnAnswer(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer(withTools+painter(`tool ask '{"question":"Which colour?"}'`), "tools: [ask]")})
	w.openLabelled("fix")
	asking, author := w.finished(1).ID, w.as(writer)
	author.get("/sessions/"+asking).is(t, http.StatusOK, "The agent asks", "Which colour?", "Your answer")
	next := w.arrives(author, author.submit(asking, "tell", "text", "Do it in blue."), asking)
	equal(t, "the session that the answer started", w.finished(2).ID, next)
	w.wantBlue()
	lacks(t, author.get("/sessions/"+asking).body, "Your answer")
}

func TestPageSaysThatAnAgentWasInterruptedAndStopsItOnAWord(t *testing.T) {
	w := newPages(t, pagesSetup{yaml: "drain: 1ms\n" + fixer("echo before; "+pause)})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	w.must(service.signal(syscall.SIGTERM))
	w.routeTo(w.spawn().url)
	w.waitTurns(2)
	id, author := w.sessions()[0].ID, w.as(writer)
	author.get("/sessions/"+id).is(t, http.StatusOK, "interrupted once", "\nbefore\n")
	author.submit(id, "tell", "text", "Stop!").is(t, http.StatusOK, "writer cancelled it")
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
}

func TestAdviceIsTheSameEverywhereAndWorksWhenFollowed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "reached", r.Host) }))
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	const ceiling = "ceiling:\n  hosts:\n"
	w := newPages(t, pagesSetup{yaml: `private_hosts: ["*.localhost"]` + "\n" + ceiling + "    - within.localhost\n" +
		fixer(`for host in had within beyond; do curl -s --noproxy "" "http://$host.localhost:`+port+`/"; done; `+pause, "sandbox: {network: {allow: [had.localhost]}}")})
	service := w.spawn()
	w.routeTo(service.url)
	w.openLabelled("fix")
	resume := w.paused()
	first, author, owner := w.sessions()[0].ID, w.as(writer), w.as(admin)
	var early string
	w.poll("advice while the agent runs", func() bool {
		_, early, _ = strings.Cut(author.get("/sessions/"+first+"/decisions").body, "<h3>Advice")
		return strings.Contains(early, "beyond.localhost")
	})
	lacks(t, early, "Allow and re-run")
	resume()
	w.finished(1)

	found := func(pattern, text string) (blocks []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			blocks = append(blocks, html.UnescapeString(match[1]))
		}
		return blocks
	}
	_, advice, _ := strings.Cut(w.checkOf(first, "").Text, "### Advice")
	steps := found("(?s)```yaml\n(.*?)```", advice)
	if len(steps) != 3 {
		t.Fatalf("the advice has not one step for a host within the ceiling and two for one beyond it:\n%s", advice)
	}
	equal(t, "the advice while the agent ran", strings.Join(found(`(?s)<pre><code>(.*?)</code>`, early), ""), strings.Join(steps, ""))
	for _, tab := range []string{"/report", "/decisions"} {
		_, shown, _ := strings.Cut(author.get("/sessions/"+first+tab).body, "<h3>Advice")
		equal(t, "the advice on "+tab, strings.Join(found(`(?s)<pre><code>(.*?)</code>`, shown), ""), strings.Join(steps, ""))
	}

	sessions := 1
	reached := func(v *visitor, button string) string {
		v.submit(first, button).is(t, http.StatusOK)
		w.paused()()
		sessions++
		return strings.Join(found(`reached (\w+)`, w.transcript(sessions)), " ")
	}
	author.submit(first, "allow-and-rerun").is(t, http.StatusForbidden, "only a repository admin")
	equal(t, "with the button", reached(owner, "allow-and-rerun"), "had within")
	w.repo.Commit(admin, "main", "Follow the advice", fakehub.Files{".github/paddock.yml": steps[0]})
	equal(t, "with the first YAML", reached(author, "rerun"), "had within")
	w.rewrite(ceiling, steps[1])
	w.reload(service, `"reloaded"`)
	w.repo.Commit(admin, "main", "Follow the rest", fakehub.Files{".github/paddock.yml": steps[2]})
	equal(t, "after both steps", reached(author, "rerun"), "had within beyond")
}

func TestSpendPageHasTheCommandsTotalsForTheViewersRepositories(t *testing.T) {
	model := fakemodel.Start(t, modelKey, fakemodel.Say("Because."))
	w := newPages(t, pagesSetup{yaml: "prices: {claude-sonnet-4-5: {input: 1000, output: 5000}}\n" + asker(model, "ask")})
	roots := filepath.Join(w.dir, "model.pem")
	w.must(os.WriteFile(roots, model.CA, 0o600))
	w.routeTo(w.spawn("SSL_CERT_FILE=" + roots).url)
	other := w.hub.CreateRepo("acme/vault", fakehub.Files{"README.md": "# Vault\n"})
	other.AddUser(admin, fakehub.Admin)
	other.Label(admin, other.OpenIssue(admin, "The vault leaks", ""), "ask")
	w.openLabelled("ask")
	w.openLabelled("ask")
	w.finished(3)

	owner, reader := w.as(admin), w.as(triager)
	equal(t, "the export", owner.get("/spend.csv").body, w.mustPaddock("spend", "--csv"))
	equal(t, "the export by more", owner.get("/spend.json?by=Model,+sender&by=day&since=7d").body, w.mustPaddock("spend", "--json", "--by", "model,sender,day", "--since", "7d"))
	owner.get("/spend").is(t, http.StatusOK, "<dd>$3.75</dd>", "<title>acme/vault: $1.25</title>", `width="50.000%"`)
	lacks(t, reader.get("/spend?by=repo,sender").is(t, http.StatusOK, "<dd>$2.50</dd>").body+reader.get("/spend.csv").body, "vault", "admin")
	reader.get("/spend?repo=acme/vault").is(t, http.StatusOK, "No session that you can see")
	w.as(stranger).get("/spend.json").is(t, http.StatusOK, "[]")
	w.anonymous().get("/spend.csv").is(t, http.StatusUnauthorized)
	owner.get("/spend?until=2001").is(t, http.StatusOK, "No session that you can see")
	owner.get("/spend?"+url.Values{"since": {"last week"}}.Encode()).is(t, http.StatusBadRequest, "is not a date", `value="last week"`)
	owner.get("/spend.csv?by=colour").is(t, http.StatusBadRequest, "choose among")

	b := openBrowser(t)
	b.open(w.site + "/spend?by=repo&by=model")
	b.signInAs(admin)
	b.snap("spend")
	b.open(w.site + "/spend?by=day")
	b.sees("$3.75")
	b.snap("spend-by-day")
}
