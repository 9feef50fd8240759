package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

const pollInterval = 50 * time.Millisecond

// stage is the local GitHub and the service, joined by a webhook.
type stage struct {
	*local.Stage
	// pages and sessions are where a browser finds the local GitHub and the session pages, if they are served.
	pages, sessions string
}

// openStage calls fail if the local GitHub or the service fails later.
func openStage(ctx context.Context, dir string, p plan, fail func(error)) (*stage, error) {
	files, err := p.files()
	if err != nil {
		return nil, err
	}
	s := &stage{}
	if s.Stage, err = local.Open(dir, fakehub.Host, repoName, files, maintainer, fail); err != nil {
		return nil, err
	}
	err = p.writeOperatorFile(s.configPath(), s.Hub)
	if err == nil && p.Keep {
		s.pages, err = s.servePages(ctx)
	}
	if err == nil {
		err = s.startService(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *stage) configPath() string { return filepath.Join(s.Dir, "paddock.yml") }

func (s *stage) startService(ctx context.Context) error {
	cfg, err := config.Load(s.configPath())
	if err != nil {
		return err
	}
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	s.OnClose(func() error { listener.Close(); return nil }) // The service closes it too, if it gets that far.
	address := "http://" + listener.Addr().String()
	s.Hub.SetWebhook(address + "/webhook")
	if s.pages != "" {
		s.enableSignIn(cfg, address)
	}
	if err := s.Prepare(ctx, cfg, service.All); err != nil {
		return err
	}
	s.Serve(ctx, listener)
	return nil
}

// enableSignIn turns the session pages on. Somebody without access can sign in too, to see nothing.
func (s *stage) enableSignIn(cfg *config.Config, address string) {
	s.sessions, cfg.PublicURL, cfg.GitHub.BrowserURL = address, address, s.pages
	cfg.GitHub.ClientID, cfg.GitHub.ClientSecret = fakehub.ClientID, config.Secret(s.Hub.ClientSecret())
	s.Hub.EditApp(func(app *fakehub.App) { app.CallbackURLs = []string{address + web.CallbackPath} })
	s.Hub.AddPerson("stranger")
}

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// servePages serves the local GitHub's pages without TLS, since no browser trusts its CA, and returns their root.
func (s *stage) servePages(ctx context.Context) (string, error) {
	listener, err := listen(ctx)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: s.Hub.Pages(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	s.OnClose(server.Close)
	return "http://" + listener.Addr().String(), nil
}

// maxSessions is more than the rounds of the two roles.
const maxSessions = 10

// awaitSessions calls ended for each session as it finishes, and returns them all, oldest first,
// once no hand-off is left.
func (s *stage) awaitSessions(ctx context.Context, number int, ended func(record.Session)) ([]record.Session, error) {
	var finished []record.Session
	for deadline := time.Now().Add(timeout + time.Minute); time.Now().Before(deadline); time.Sleep(pollInterval) {
		// A session is stored before it comments, so a comment that was there before any session is a refusal.
		comments := s.Repo.Issue(number).Comments
		// A hand-off is stored as its session finishes, and turns into the next: so look for it before that.
		waiting, err := s.Store.Triggers.Waiting(ctx, s.Repo.ID(), number+1)
		listed, listErr := s.Store.Sessions.List(ctx, maxSessions)
		if err := cmp.Or(context.Cause(ctx), err, listErr); err != nil {
			return finished, err
		}
		switch unseen := len(listed) - len(finished); {
		case len(listed) == 0 && len(comments) > 0:
			return nil, fmt.Errorf("no session started: %s", markdown.Plain(comments[0].Body))
		case len(listed) > 0 && unseen == 0 && len(waiting) == 0:
			return finished, nil
		case unseen > 0 && listed[unseen-1].State == record.Finished:
			session, err := s.Store.Sessions.Get(ctx, listed[unseen-1].ID)
			if err != nil {
				return finished, err
			}
			ended(session)
			finished, deadline = append(finished, session), time.Now().Add(timeout+time.Minute)
		}
	}
	return finished, errors.New("a session did not finish in time")
}
