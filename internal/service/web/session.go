package web

import (
	"crypto/rand"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
)

// sessionRequest is a request about a session that the viewer may see.
type sessionRequest struct {
	*request
	session *record.Session
	// may decides only which buttons are shown. The dispatcher decides what they do.
	may github.Access
	// withheld says why the viewer may not read the session's logs. It is empty if they may.
	withheld string
}

func (req *sessionRequest) path() string { return "/sessions/" + req.session.ID }

// writing reports whether the session's streams may still grow.
func (req *sessionRequest) writing() bool {
	return req.session.State == record.Queued || req.session.State == record.Running
}

func (req *sessionRequest) described() report.Session {
	return report.Describe(req.session, req.settings.GitHubURL)
}

// html renders a part of a report.
func (s *site) html(text string) template.HTML { return markdown.HTML(text, s.relink) }

// relink returns an address on GitHub as a browser reaches it.
func (s *site) relink(address string) string {
	if path, ok := strings.CutPrefix(address, s.settings.GitHubURL+"/"); ok {
		return s.settings.BrowserURL + "/" + path
	}
	return address
}

// homeTab is where the session has most to show: what it is doing, what waits for approval, or its report.
func (req *sessionRequest) homeTab() string {
	switch {
	case req.withheld != "":
	case req.writing():
		return "/transcript?to=end"
	case req.session.Previewed():
		return "/changes"
	}
	return "/report"
}

func (req *sessionRequest) home() error { return req.redirect(req.path() + req.homeTab()) }

// sessionPage is one tab of a session.
type sessionPage[T any] struct {
	*record.Session
	Path, Tab string
	Tabs      []tab
	Links     report.Links
	// Successor is the role's next session on the subject.
	Successor string
	Offer     offer
	Asked     *requestStatus
	Now       activity
	// WorkExpired says that retention has deleted Paddock's copy of what the session changed.
	WorkExpired bool
	// Interruptions counts the turns that were cut short, and then begun again.
	Interruptions int

	Content T
}

type tab struct {
	Name, Label string
	// AtEnd says that its link leads to the last page.
	AtEnd bool
}

// tabs returns those that have something to show, and the one that is open.
func (req *sessionRequest) tabs(open string) []tab {
	s := req.session
	var tabs []tab
	add := func(shown bool, t tab) {
		if shown || t.Name == open {
			tabs = append(tabs, t)
		}
	}
	add(true, tab{Name: "report", Label: "Report"})
	add(s.Run.Work.State == record.Bundled, tab{Name: "changes", Label: "Changes"})
	add(s.Run.Verification.Verdict != "" || s.Unverified(), tab{Name: "verification", Label: "Verification"})
	add(s.Outputs.Receipt.Made(), tab{Name: "receipt", Label: "Receipt"})
	add(len(s.Role.Setup)+len(s.Run.Setup.Steps) > 0, tab{Name: "setup", Label: "Set-up"})
	add(true, tab{Name: "transcript", Label: "Transcript", AtEnd: req.writing()})
	add(true, tab{Name: "decisions", Label: "Decisions"})
	return tabs
}

// showTab renders a tab. While the session may change, the page polls with the query poll. If that is
// nil it never does.
func showTab[T any](req *sessionRequest, status int, tab string, content T, poll url.Values) (err error) {
	s, links := req.session, req.described().Links
	page := sessionPage[T]{
		Session: s, Path: req.base + req.path(), Tab: tab, Tabs: req.tabs(tab), Content: content,
		Links:       report.Links{Subject: req.relink(links.Subject), Check: req.relink(links.Check), Pull: req.relink(links.Pull), Changes: req.relink(links.Changes)},
		WorkExpired: s.Expired(record.BundleStream), Interruptions: max(0, s.Run.Turns-s.Run.Continued-1),
	}
	if page.Asked, err = followRequest(req); err != nil {
		return err
	} else if page.Asked != nil && page.Asked.Session != "" && page.Asked.Session != s.ID {
		return req.redirect("/sessions/" + page.Asked.Session)
	}
	if page.Successor, err = req.store.Sessions.Successor(req.ctx(), s); err != nil {
		return err
	}
	if page.Now, err = readActivity(req); err != nil {
		return err
	}
	awaited := page.Asked != nil && page.Asked.Waiting
	if req.may.Write && (!awaited || s.State != record.Finished) {
		page.Offer = newOffer(s, req.may.Admin, page.Successor != "", rand.Text())
	}

	f := frame[sessionPage[T]]{Title: fmt.Sprintf("%s on %s#%d", s.Role.Name, s.Repo.FullName(), s.Subject.Number), Page: page, Watch: req.path() + "/report"}
	if status == http.StatusOK {
		f.Watch = req.path() + "/" + tab
	}
	if poll != nil && (s.State != record.Finished || awaited) {
		poll.Set("poll", "1")
		poll.Set("refusals", page.Now.next.String())
		poll.Set("request", req.param("request"))
		f.Poll = page.Path + "/" + tab + "?" + poll.Encode()
	}
	render(req.request, status, tab+".html", f)
	return nil
}
