package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/webhook"
)

// sessionVisit is a request about a session that the viewer may see.
type sessionVisit struct {
	*visit
	session *record.Session
	// mayAct decides only whether the buttons are shown. The dispatcher decides what they do.
	mayAct bool
}

func (v *sessionVisit) path() string { return "/sessions/" + v.session.ID }

// writing reports whether the session's streams may still grow.
func (v *sessionVisit) writing() bool {
	return v.session.State == record.Queued || v.session.State == record.Running
}

// sessionPage is one tab of a session.
type sessionPage[T any] struct {
	*record.Session
	Path, Tab string
	Links     report.Links

	CanCancel, CanRerun bool
	// WorkExpired says that retention has deleted Paddock's copy of what the session changed.
	WorkExpired bool
	// Press identifies this page's re-run button, so that a double click starts one session.
	Press string
	// Successor is the role's next session on the subject, and Awaited says that one was just asked for.
	Successor string
	Awaited   bool

	Content T
}

// showTab renders a tab. While there may be news, the page asks for it with the query news; nil means
// that it should not.
func showTab[T any](v *sessionVisit, status int, tab string, content T, news url.Values) error {
	s := v.session
	links := report.Describe(s, v.settings.GitHubURL).Links
	page := sessionPage[T]{
		Session: s, Path: v.base + v.path(), Tab: tab, Content: content, Press: rand.Text(),
		Links:     report.Links{Subject: v.relink(links.Subject), Check: v.relink(links.Check), Pull: v.relink(links.Pull)},
		CanCancel: v.mayAct && s.Cancellable() && s.CancelReason == "", WorkExpired: s.Expired(record.BundleStream),
	}
	var err error
	if page.Successor, err = v.store.Sessions.Successor(v.ctx(), s); err != nil {
		return err
	}
	page.Awaited = v.r.URL.Query().Has("rerun") && page.Successor == ""
	page.CanRerun = v.mayAct && s.State == record.Finished && !page.Awaited

	f := frame[sessionPage[T]]{
		Title: fmt.Sprintf("%s on %s#%d", s.Role.Name, s.Repo.FullName(), s.Subject.Number), Page: page,
		// The streams begin again with each launch of the agent.
		Epoch: strconv.Itoa(max(s.Run.Turns, 1)),
	}
	if news != nil && (s.State != record.Finished || page.Awaited) {
		if news.Set("poll", "1"); page.Awaited {
			news.Set("rerun", "1")
		}
		f.Poll = page.Path + "/" + tab + "?" + news.Encode()
	}
	render(v.visit, status, tab+".html", f)
	return nil
}

// relink returns an address on GitHub as a browser reaches it.
func (s *site) relink(address string) string {
	if path, ok := strings.CutPrefix(address, s.settings.GitHubURL+"/"); ok {
		return s.settings.BrowserURL + "/" + path
	}
	return address
}

// home leads to the tab that has the most to say.
func (v *sessionVisit) home() error {
	if v.writing() {
		return v.redirect(v.path() + "/transcript")
	}
	return v.redirect(v.path() + "/report")
}

func (v *sessionVisit) report() error {
	output := report.Check(report.Describe(v.session, v.settings.GitHubURL))
	parts := []template.HTML{markdown.HTML(output.Summary, v.relink), markdown.HTML(output.Text, v.relink)}
	return showTab(v, http.StatusOK, "report", parts, url.Values{})
}

// withhold answers in place of a log, and leaves the rest of the session within reach.
func (v *sessionVisit) withhold() error {
	return showTab(v, http.StatusForbidden, "withheld", struct{}{}, nil)
}

func (v *sessionVisit) cancel() error {
	return v.act("cancel", "", func(sender webhook.Account) (string, error) {
		return v.dispatcher.Cancel(v.ctx(), v.session, sender)
	})
}

var pressID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,64}$`) })

func (v *sessionVisit) rerun() error {
	press := v.r.PostFormValue("press")
	if !pressID().MatchString(press) {
		return errForged
	}
	return v.act("re-run", "/report?rerun=1", func(sender webhook.Account) (string, error) {
		return v.dispatcher.Rerun(v.ctx(), v.session, sender, press)
	})
}

// act does something in the viewer's name, and then goes to an address under the session's.
func (v *sessionVisit) act(verb, next string, do func(sender webhook.Account) (refusal string, err error)) error {
	login, err := v.asViewer().Login(v.ctx())
	if err != nil {
		return unanswered(err)
	}
	refusal, err := do(webhook.Account{Login: login})
	if err != nil {
		return err
	}
	log := zerolog.Ctx(v.ctx()).With().Str("session", v.session.ID).Str("repo", v.session.Repo.FullName()).Str("sender", login).Str("button", verb).Logger()
	if refusal != "" {
		log.Info().Str("reason", refusal).Msg("button refused")
		return &problem{http.StatusForbidden, "You cannot " + verb + " this session", refusal + "."}
	}
	log.Info().Msg("button pressed")
	return v.redirect(v.path() + next)
}
