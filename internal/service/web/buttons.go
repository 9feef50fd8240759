package web

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/webhook"
)

// maxMessage is the most characters in a message, as in a comment on GitHub.
const maxMessage = 65_536

var errLongMessage error = &problem{
	http.StatusRequestEntityTooLarge, "The message is too long", fmt.Sprintf("Nothing was sent. Go back, and shorten it to %s characters.", number(maxMessage)),
}

// offer is the buttons that a page has. It is zero for somebody who cannot write to the repository.
type offer struct {
	Cancel, Rerun, Publish bool
	// Allow has the hosts that an admin can allow for one more run.
	Allow []string
	// Tell is the label of the form for a message, if there is one.
	Tell string
	// Press identifies this page's buttons, so that a double click counts once.
	Press string
}

func newOffer(s *record.Session, admin, succeeded bool, press string) offer {
	finished := s.State == record.Finished
	o := offer{
		Cancel: s.Cancellable() && s.CancelReason == "", Rerun: finished, Press: press,
		Publish: finished && s.Previewed() && s.KeepsWork(),
	}
	if finished && admin {
		o.Allow = report.Offered(s.Run.Grantable)
	}
	switch {
	case succeeded:
	case finished && s.Asks():
		o.Tell = "Your answer"
	case o.Publish:
		o.Tell = "Ask for a change instead"
	case o.Cancel:
		o.Tell = "Correct the agent"
	}
	return o
}

// button is a form of a session's page.
type button struct {
	action dispatch.Action
	// refused is the heading of a refusal.
	refused string
}

func buttons() []button {
	return []button{
		{dispatch.Cancel, "The session was not cancelled"},
		{dispatch.Rerun, "The session was not run again"},
		{dispatch.Allow, "No host was allowed"},
		{dispatch.Publish, "Nothing was published"},
		{dispatch.Tell, "Your message was not sent"},
	}
}

var pressID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,64}$`) })

// press acts in the viewer's name, and then leads to the result.
func (b button) press(req *sessionRequest) error {
	form := req.http.PostForm
	press := dispatch.Press{Action: b.action, ID: form.Get("press"), Head: form.Get("head"), Text: cleanMessage(form.Get("text"))}
	switch {
	case !pressID().MatchString(press.ID):
		return errForged
	case b.action == dispatch.Tell && press.Text == "":
		return b.refuse(req, http.StatusBadRequest, "it is empty")
	case utf8.RuneCountInString(press.Text) > maxMessage:
		return errLongMessage
	}
	login, err := req.asViewer().Login(req.ctx())
	if err != nil {
		return gitHubFailed(err)
	}
	press.ID, press.Sender = press.ID+"-"+string(b.action), webhook.Account{Login: login}
	if b.action == dispatch.Tell { // A form that is sent again with other words is another message.
		press.ID += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(press.Text)))
	}
	response, err := req.dispatcher.Press(req.ctx(), req.session, press)
	if err != nil {
		return err
	}
	log := zerolog.Ctx(req.ctx()).With().Str("session", req.session.ID).Str("repo", req.session.Repo.FullName()).
		Str("sender", login).Str("button", string(b.action)).Logger()
	if response.Refusal != "" {
		log.Info().Str("reason", response.Refusal).Msg("button refused")
		return b.refuse(req, http.StatusForbidden, response.Refusal)
	}
	log.Info().Msg("button pressed")
	if response.Delivery == "" {
		return req.redirect(req.path() + "/report")
	}
	tab, query, _ := strings.Cut(req.homeTab(), "?")
	return req.redirect(req.path() + tab + "?" + strings.TrimPrefix(query+"&request=", "&") + url.QueryEscape(response.Delivery))
}

func (b button) refuse(req *sessionRequest, status int, why string) error {
	return showTab(req, status, "refused", problem{Title: b.refused, Advice: why}, nil)
}

// cleanMessage undoes what a browser does to line ends, and drops what no database takes.
func cleanMessage(text string) string {
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\x00", "", "\ufeff", "").Replace(strings.ToValidUTF8(text, "\ufffd")))
}

// requestStatus is what has come of a button's request.
type requestStatus struct {
	store.Fate
	// Behind is another session, for whose end the request waits.
	Behind string
}

// followRequest returns nil unless the address names a request.
func followRequest(req *sessionRequest) (*requestStatus, error) {
	delivery, slot := req.param("request"), req.session.Slot()
	if delivery == "" {
		return nil, nil
	}
	fate, err := req.store.Triggers.Fate(req.ctx(), slot, delivery)
	status := &requestStatus{Fate: fate}
	if err != nil || !fate.Waiting {
		return status, err
	}
	active, err := req.store.Sessions.Active(req.ctx(), slot.RepoID, slot.Number)
	for _, other := range active {
		if other.Slot() == slot && other.ID != req.session.ID {
			status.Behind = other.ID
		}
	}
	return status, err
}
