package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/internal/store"
)

// sessionPaths returns every address that shows something of a session.
func sessionPaths(id string) (paths []string) {
	for _, tail := range []string{"", "/report", "/verification", "/receipt", "/changes", "/setup", "/setup.txt", "/transcript", "/transcript?poll=1", "/transcript.txt", "/decisions", "/decisions.jsonl"} {
		paths = append(paths, "/sessions/"+id+tail)
	}
	return paths
}

func TestPagesShowOnlyWhatTheViewerCanRead(t *testing.T) {
	w := startPages(t, pagesSetup{})
	other := w.hub.CreateRepo("acme/vault", fakehub.Files{"README.md": "# Vault\n"})
	other.AddUser(admin, fakehub.Admin)
	other.Label(admin, other.OpenIssue(admin, "The vault leaks", ""), "fix")
	hidden := w.finished(1).ID
	w.openLabelled("fix")
	open := w.finished(2).ID
	equal(t, "the check's link", w.checkOf(open, "").DetailsURL, w.site+"/sessions/"+open)

	nobody, reader, owner := w.anonymous(), w.as(triager), w.as(admin)
	absent := reader.get("/sessions/nosuchsession").is(t, http.StatusNotFound, "There is no such session")
	for _, path := range sessionPaths(hidden) {
		owner.get(path).is(t, http.StatusOK)
		lacks(t, nobody.get(path).is(t, http.StatusUnauthorized, "Sign in with GitHub").body, "vault", "mended")
		equal(t, "a hidden session's page", reader.get(path).is(t, http.StatusNotFound).body, absent.body)
	}
	owner.get("/").is(t, http.StatusOK, "The vault leaks", "The widget is broken")
	lacks(t, reader.get("/").is(t, http.StatusOK, "The widget is broken").body, "vault")
	lacks(t, reader.get("/?repo=acme/vault").is(t, http.StatusOK, "No session that you can see matches").body, "leaks", hidden)

	// The name of a repository that the reader cannot see passes to one that they can.
	other.Rename(admin, "safe")
	w.createRepo("acme/vault", fakehub.Files{"README.md": "# Another\n"})
	reader.get("/sessions/"+hidden).is(t, http.StatusNotFound)
	owner.get("/sessions/"+hidden).is(t, http.StatusOK, "acme/safe")

	reader.get("/sessions/"+open).is(t, http.StatusOK)
	repair := w.hub.Inject(fakehub.Fault{Path: "/repos/acme/widgets$", Status: http.StatusServiceUnavailable})
	lacks(t, reader.get("/sessions/"+open).is(t, http.StatusBadGateway, "GitHub did not answer").body, "widget")
	repair()
	w.repo.AddUser(triager, fakehub.None)
	for _, path := range sessionPaths(open) {
		reader.get(path).is(t, http.StatusNotFound)
	}
	lacks(t, reader.get("/").body, "widget")
	w.repo.MakePublic()
	for _, path := range sessionPaths(open)[:4] {
		reader.get(path).is(t, http.StatusOK)
	}
	for _, log := range sessionPaths(open)[4:] {
		reader.get(log).is(t, http.StatusForbidden, "people with write access")
		owner.get(log).is(t, http.StatusOK)
	}
	w.hub.SignOut(admin)
	owner.get("/sessions/"+open).is(t, http.StatusUnauthorized, "Sign in with GitHub")
}

func TestButtonsNeedWriteAccessAndTheFormsToken(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer(pause)})
	w.openLabelled("fix")
	w.paused()
	path := "/sessions/" + w.sessions()[0].ID
	reader, author := w.as(triager), w.as(writer)
	lacks(t, reader.get(path).is(t, http.StatusOK).body, `id="cancel"`, `id="send"`)
	w.repo.AddUser(triager, fakehub.Write)
	form, readersForm := author.get(path).is(t, http.StatusOK, `id="cancel"`).fields(), reader.get(path).fields()
	w.repo.AddUser(triager, fakehub.Read)
	form.Set("text", "Do it.")
	readersForm.Set("text", "Do it.")
	form.Set("press", "one")
	readersForm.Set("press", "two")

	const forged = "did not come from these pages"
	for _, button := range []string{path + "/cancel", path + "/rerun", path + "/tell", path + "/publish", path + "/allow-and-rerun"} {
		w.anonymous().post(button, form).is(t, http.StatusUnauthorized)
		reader.post(button, readersForm).is(t, http.StatusForbidden, "triager does not have write access")
		author.post(button, url.Values{"press": {"three"}}).is(t, http.StatusForbidden, forged)
		author.post(button, readersForm).is(t, http.StatusForbidden, forged)
		author.post(button, form, "Sec-Fetch-Site", "cross-site").is(t, http.StatusForbidden, forged)
		author.get(button+"?"+form.Encode()).is(t, http.StatusOK, ">running<")
	}
	w.repo.AddUser(writer, fakehub.Read)
	author.post(path+"/cancel", form).is(t, http.StatusForbidden, "writer does not have write access")
	w.repo.AddUser(writer, fakehub.Write)
	author.get(path).is(t, http.StatusOK, ">running<")

	author.post(path+"/cancel", form).is(t, http.StatusOK)
	equal(t, "outcome", w.finished(1).Outcome, "cancelled")
	author.post(path+"/rerun", form).is(t, http.StatusOK)
	w.paused()()
	equal(t, "outcome of the re-run", w.finished(2).Outcome, "done")

	// Had the same press counted again, or a refused one at all, there would be more than these.
	author.post(path+"/rerun", form).is(t, http.StatusOK)
	db, err := store.Open(t.Context(), w.dataDir(), "")
	w.must(err)
	defer db.Close()
	waiting, err := db.Triggers.Waiting(t.Context(), w.repo.ID(), 1)
	w.must(err)
	equal(t, "waiting triggers", len(waiting), 0)
	equal(t, "sessions", len(w.sessions()), 2)
}

func TestButtonsFollowTheOperatorsRulesForSenders(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer("true") + "repositories:\n  acme/widgets: {access: admin}\n"})
	w.repo.Label(admin, w.repo.OpenIssue(admin, "A task", ""), "fix")
	path := "/sessions/" + w.finished(1).ID
	author, owner := w.as(writer), w.as(admin)
	author.post(path+"/rerun", author.get(path).fields()).is(t, http.StatusForbidden, "admin")
	owner.post(path+"/rerun", owner.get(path).fields()).is(t, http.StatusOK)
	w.finished(2)
}

func TestSignInIsBoundToItsBrowser(t *testing.T) {
	w := startPages(t, pagesSetup{tls: true})
	site, err := url.Parse(w.site)
	w.must(err)
	// consent returns the address to which GitHub sends a visitor back.
	consent := func(v *visitor, next string, choice url.Values) *url.URL {
		form := v.get("/auth/sign-in?" + url.Values{"next": {next}}.Encode()).url
		equal(t, "PKCE", form.Query().Get("code_challenge_method"), "S256")
		v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		defer func() { v.client.CheckRedirect = nil }()
		back, err := url.Parse(v.post(form.String(), choice).header.Get("Location"))
		w.must(err)
		return back
	}
	asWriter := url.Values{"login": {writer}}

	first, second := w.anonymous(), w.anonymous()
	back := consent(first, "/?role=fix", asWriter)
	second.get(back.String()).is(t, http.StatusBadRequest, "did not start here")
	own := consent(second, "/", asWriter)
	second.get(back.String()).is(t, http.StatusBadRequest, "did not start here")
	equal(t, "the page returned to", first.get(back.String()).is(t, http.StatusOK, "Sign out").url.String(), w.site+"/?role=fix")
	first.get(back.String()).is(t, http.StatusBadRequest, "did not start here")

	// Another browser's code is no good with one's own state.
	mixed := url.Values{"state": {own.Query().Get("state")}, "code": {consent(w.anonymous(), "/", asWriter).Query().Get("code")}}
	second.get(web.CallbackPath+"?"+mixed.Encode()).is(t, http.StatusForbidden, "bad_verification_code")
	cancelled := second.get(consent(second, "/spend?by=day", url.Values{"cancel": {"yes"}}).String()).is(t, http.StatusForbidden, "cancelled")
	second.get("/").is(t, http.StatusUnauthorized)
	again := second.get(cancelled.attribute(`class="button primary" href`)).url.String()
	equal(t, "the page returned to", second.post(again, asWriter).url.String(), w.site+"/spend?by=day")
	tabs := map[string]*url.URL{"/?role=one": consent(second, "/?role=one", asWriter), "/?role=two": consent(second, "/?role=two", asWriter)}
	for next, back := range tabs {
		equal(t, "the page that a tab returned to", second.get(back.String()).url.String(), w.site+next)
	}
	for _, next := range []string{"//elsewhere.invalid/", "@elsewhere.invalid/", "https://elsewhere.invalid/"} {
		equal(t, "the page returned to", second.get(consent(second, next, asWriter).String()).url.String(), w.site+"/")
	}

	cookie := first.client.Jar.Cookies(site)[0]
	withCookie := func(value string) answer {
		return w.anonymous().do(http.MethodGet, "/", nil, "Cookie", cookie.Name+"="+value)
	}
	home := withCookie(cookie.Value).is(t, http.StatusOK)
	contains(t, home.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "form-action 'self'")
	lacks(t, home.header.Get("Content-Security-Policy")+home.body+cookie.Value, "unsafe", "ghu_")
	equal(t, "caching", home.header.Get("Cache-Control"), "no-store")
	withCookie("AAAAAAAA"+cookie.Value[8:]).is(t, http.StatusUnauthorized)
	first.post("/auth/sign-out", nil, "Sec-Fetch-Site", "cross-site").is(t, http.StatusForbidden, "did not come from these pages")
	first.post("/auth/sign-out", nil).is(t, http.StatusUnauthorized, "Sign in with GitHub")
	withCookie(cookie.Value).is(t, http.StatusUnauthorized)
	lacks(t, w.log.String(), "ghu_", w.hub.ClientSecret())
}

func TestLogsArePagedSearchedAndDownloaded(t *testing.T) {
	const lines = 200_000
	w := startPages(t, pagesSetup{yaml: fixer(fmt.Sprintf(`curl -s http://refused.invalid/ >/dev/null; seq %d; printf unended`, lines))})
	w.openLabelled("fix")
	id := w.finished(1).ID
	path, viewer := "/sessions/"+id, w.as(triager)

	var shown strings.Builder
	pages := 0
	for query := "?"; query != ""; pages++ {
		page := viewer.get(path+"/transcript"+query).is(t, http.StatusOK)
		for _, block := range strings.Split(page.body, "<pre>\n")[1:] {
			text, _, _ := strings.Cut(block, "</pre>")
			shown.WriteString(text)
		}
		query = page.attribute(`rel="next" href`)
	}
	stored := w.mustPaddock("sessions", "logs", id)
	equal(t, "pages", pages, 2)
	last := viewer.get(path+"/transcript"+viewer.get(path+"/transcript/").attribute("Next page</a> <a href")).is(t, http.StatusOK, "unended", "That is all")
	lacks(t, last.body, "<pre>\n1\n")
	lacks(t, viewer.get(path+"/transcript"+last.attribute(`rel="prev" href`)).is(t, http.StatusOK, "<pre>\n1\n", "Next page").body, "unended", "Previous page")
	equal(t, "the pages add up to the transcript", shown.String() == stored+"\n", true)
	equal(t, "the download is the transcript", viewer.get(path+"/transcript.txt").body == stored, true)

	lacks(t, viewer.get(path+"/decisions?q=connect+Refused.invalid&verdict=refused").is(t, http.StatusOK, "refused.invalid:80", "default-deny").body, "own probe")
	viewer.get(path+"/decisions?q=refused.invalid&verdict=allowed").is(t, http.StatusOK, "Nothing matches")
	download := viewer.get(path + "/decisions.jsonl")
	contains(t, download.header.Get("Content-Disposition"), "attachment", id+"-decisions.jsonl")
	var targets []string
	for line := range strings.Lines(download.body) {
		var decision struct{ Target string }
		w.must(json.Unmarshal([]byte(line), &decision))
		targets = append(targets, decision.Target)
	}
	equal(t, "the download has the refusal", slices.Contains(targets, "refused.invalid:80"), true)

	viewer.get(path+"/transcript?from=-1.0").is(t, http.StatusBadRequest, "no such place")
	viewer.get(path+"/transcript?from=0.99999999").is(t, http.StatusOK)
	viewer.get(path+"/decisions?verdict=maybe").is(t, http.StatusBadRequest, "allowed or refused")
	viewer.get(path+"/decisions?q="+strings.Repeat("x", 3000)).is(t, http.StatusRequestURITooLong)
}

func TestListIsFilteredAndPaged(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: "roles:\n" + role("fix", "true") + role("fail", "false")})
	w.openLabelled("fix")
	done := w.finished(1).ID
	w.openLabelled("fail")
	failed := w.finished(2).ID
	viewer := w.as(triager)
	for query, want := range map[string][]string{
		"":                                {done, failed},
		"repo=Acme/Widgets&mode=claude":   {done, failed},
		"role=fix":                        {done},
		"outcome=failed&state=finished":   {failed},
		"number=%232":                     {failed},
		"before=" + failed:                {done},
		"state=" + string(record.Running): nil,
		"role=%00%ff'+OR+1=1--&mode=none": nil,
	} {
		page := viewer.get("/?"+query).is(t, http.StatusOK)
		for _, id := range []string{done, failed} {
			equal(t, "?"+query+" lists "+id, strings.Contains(page.body, "/sessions/"+id), slices.Contains(want, id))
		}
	}
	for _, refusing := range []string{"/user/installations$", "/user/installations/.*/repositories$"} {
		repair := w.hub.Inject(fakehub.Fault{Path: refusing, Status: http.StatusForbidden})
		for _, page := range []string{"/", "/spend"} {
			body := viewer.get(page).body
			contains(t, body, "GitHub refused", "403")
			lacks(t, body, "None of your repositories")
		}
		repair()
	}
	viewer.get("/?number=seven").is(t, http.StatusBadRequest, "not the number of an issue")
}

func TestPagesAreOffWithoutAClientSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("true")})
	site := w.serve()
	w.openLabelled("fix")
	id := w.finished(1).ID
	lacks(t, w.checkOf(id, "").DetailsURL, "/sessions/")
	for _, path := range append(sessionPaths(id), "/", "/auth/sign-in") {
		newVisitor(t, besideHub(w.hub, http.DefaultTransport), site).get(path).is(t, http.StatusNotFound, "The session pages are off", "github.client_secret")
	}
}

func TestLogsNeedEveryRepositoryThatTheRoleMayRead(t *testing.T) {
	w := startPages(t, pagesSetup{yaml: fixer("echo from the library >&2", "read_repos: [acme/lib]", "setup: [echo from the library too]")})
	w.hub.CreateRepo("acme/lib", fakehub.Files{"README.md": "# Lib\n"}).AddUser(admin, fakehub.Read)
	w.openLabelled("fix")
	path := "/sessions/" + w.finished(1).ID
	author := w.as(writer)
	owner := w.as(admin)
	owner.get(path+"/transcript").is(t, http.StatusOK, "from the library", path+"/setup")
	owner.get(path+"/setup").is(t, http.StatusOK, "\nfrom the library too")
	author.get(path+"/report").is(t, http.StatusOK)
	for _, log := range []string{"/setup", "/setup.txt", "/transcript", "/transcript?poll=1", "/transcript.txt", "/decisions", "/decisions.jsonl"} {
		lacks(t, author.get(path+log).is(t, http.StatusForbidden, "another repository that you cannot").body, "from the library", "acme/lib")
	}
}

func TestAnyWebProcessServesASignInAndAnotherProcessesSession(t *testing.T) {
	w := newPages(t, pagesSetup{yaml: fixer("echo first; " + pause + "; echo second")})
	one, two := w.spawnOnly("web").url, w.spawnOnly("web").url
	w.spawnOnly("worker")
	w.openLabelled("fix")
	resume := w.paused()
	path := "/sessions/" + w.sessions()[0].ID + "/transcript"

	viewer := w.anonymous()
	w.routeTo(one)
	form := viewer.get("/auth/sign-in").url
	w.routeTo(two)
	viewer.post(form.String(), url.Values{"login": {writer}}).is(t, http.StatusOK, "Sign out")
	w.routeTo(one)
	var page answer
	w.poll("the first line", func() bool {
		page = viewer.get(path)
		return strings.Contains(page.body, "first\n")
	})
	resume()
	w.finished(1)
	w.routeTo(two)
	news := viewer.get(page.attribute("data-poll")).is(t, http.StatusOK, "second\n")
	lacks(t, news.body, "first\n", "data-poll")
	viewer.post("/auth/sign-out", page.fields()).is(t, http.StatusUnauthorized)
}
