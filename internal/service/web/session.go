package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/webhook"
)

// sessionRequest is a request about a session that the viewer may see.
type sessionRequest struct {
	*request
	session *record.Session
	// mayAct decides only whether the buttons are shown. The dispatcher decides what they do.
	mayAct bool
	// onlooker says that the repository is public, and that the viewer cannot write to it.
	onlooker bool
}

func (req *sessionRequest) path() string { return "/sessions/" + req.session.ID }

// writing reports whether the session's streams may still grow.
func (req *sessionRequest) writing() bool {
	return req.session.State == record.Queued || req.session.State == record.Running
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

// showTab renders a tab. While the session may change, the page polls with the query poll. If that is
// nil it never does.
func showTab[T any](req *sessionRequest, status int, tab string, content T, poll url.Values) error {
	s := req.session
	links := report.Describe(s, req.settings.GitHubURL).Links
	page := sessionPage[T]{
		Session: s, Path: req.base + req.path(), Tab: tab, Content: content, Press: rand.Text(),
		Links:     report.Links{Subject: req.relink(links.Subject), Check: req.relink(links.Check), Pull: req.relink(links.Pull)},
		CanCancel: req.mayAct && s.Cancellable() && s.CancelReason == "", WorkExpired: s.Expired(record.BundleStream),
	}
	var err error
	if page.Successor, err = req.store.Sessions.Successor(req.ctx(), s); err != nil {
		return err
	}
	page.Awaited = req.http.URL.Query().Has("rerun") && page.Successor == ""
	page.CanRerun = req.mayAct && s.State == record.Finished && !page.Awaited

	f := frame[sessionPage[T]]{
		Title: fmt.Sprintf("%s on %s#%d", s.Role.Name, s.Repo.FullName(), s.Subject.Number), Page: page,
		// The streams begin again with each launch of the agent.
	}
	if poll != nil && (s.State != record.Finished || page.Awaited) {
		if poll.Set("poll", "1"); page.Awaited {
			poll.Set("rerun", "1")
		}
		f.Poll = page.Path + "/" + tab + "?" + poll.Encode()
	}
	render(req.request, status, tab+".html", f)
	return nil
}

// relink returns an address on GitHub as a browser reaches it.
func (s *site) relink(address string) string {
	if path, ok := strings.CutPrefix(address, s.settings.GitHubURL+"/"); ok {
		return s.settings.BrowserURL + "/" + path
	}
	return address
}

// home redirects to the transcript while it may grow, and afterwards to the report.
func (req *sessionRequest) home() error {
	if req.writing() && !req.onlooker {
		return req.redirect(req.path() + "/transcript")
	}
	return req.redirect(req.path() + "/report")
}

func (req *sessionRequest) report() error {
	output := report.Check(report.Describe(req.session, req.settings.GitHubURL))
	parts := []template.HTML{markdown.HTML(output.Summary, req.relink), markdown.HTML(output.Text, req.relink)}
	return showTab(req, http.StatusOK, "report", parts, url.Values{})
}

// withhold answers in place of a log, with links to the rest of the session.
func (req *sessionRequest) withhold(why string) error {
	return showTab(req, http.StatusForbidden, "withheld", why, nil)
}

func (req *sessionRequest) cancel() error {
	return req.act("cancel", "", func(sender webhook.Account) (string, error) {
		return req.dispatcher.Cancel(req.ctx(), req.session, sender)
	})
}

var pressID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,64}$`) })

func (req *sessionRequest) rerun() error {
	press := req.http.PostFormValue("press")
	if !pressID().MatchString(press) {
		return errForged
	}
	return req.act("re-run", "/report?rerun=1", func(sender webhook.Account) (string, error) {
		return req.dispatcher.Rerun(req.ctx(), req.session, sender, press)
	})
}

// act does something in the viewer's name, and then goes to an address under the session's.
func (req *sessionRequest) act(verb, next string, do func(sender webhook.Account) (refusal string, err error)) error {
	login, err := req.asViewer().Login(req.ctx())
	if err != nil {
		return gitHubFailed(err)
	}
	refusal, err := do(webhook.Account{Login: login})
	if err != nil {
		return err
	}
	log := zerolog.Ctx(req.ctx()).With().Str("session", req.session.ID).Str("repo", req.session.Repo.FullName()).Str("sender", login).Str("button", verb).Logger()
	if refusal != "" {
		log.Info().Str("reason", refusal).Msg("button refused")
		return &problem{http.StatusForbidden, "You cannot " + verb + " this session", refusal + "."}
	}
	log.Info().Msg("button pressed")
	return req.redirect(req.path() + next)
}
