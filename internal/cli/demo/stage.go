package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

const pollInterval = 50 * time.Millisecond

// stage is the local GitHub and the service, joined by a webhook.
type stage struct {
	dir    string
	gitHub *fakehub.Hub
	repo   *fakehub.Repo
	store  *store.Store
	// pages and sessions are where a browser finds the local GitHub and the session pages, if they are served.
	pages, sessions string
	// closers run last to first.
	closers []func() error
}

// openStage returns a context that also ends, with the cause, if the local GitHub or the service fails.
func openStage(ctx context.Context, dir string, p plan) (*stage, context.Context, error) {
	ctx, fail := context.WithCancelCause(ctx)
	s := &stage{dir: dir}
	s.onClose(func() error { fail(nil); return nil })
	err := s.startHub(p, fail)
	if err == nil && p.Keep {
		s.pages, err = s.servePages(ctx)
	}
	if err == nil {
		err = s.startService(ctx, fail)
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.close())
	}
	return s, ctx, nil
}

func (s *stage) configPath() string { return filepath.Join(s.dir, "paddock.yml") }
func (s *stage) logPath() string    { return filepath.Join(s.dir, "service.log") }

func (s *stage) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *stage) startHub(p plan, fail func(error)) error {
	dir := filepath.Join(s.dir, "github")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	files, err := p.files()
	if err != nil {
		return err
	}
	if s.gitHub, err = fakehub.Start(fakehub.Config{Dir: dir, Report: fail}); err != nil {
		return err
	}
	s.onClose(func() error { s.gitHub.Close(); return nil })
	s.repo = s.gitHub.CreateRepo(repoName, files)
	s.gitHub.GiveAppTo(s.repo)
	s.repo.AddUser(maintainer, fakehub.Write)
	return p.writeOperatorFile(s.configPath(), s.gitHub)
}

func (s *stage) startService(ctx context.Context, fail func(error)) error {
	cfg, err := config.Load(s.configPath())
	if err != nil {
		return err
	}
	listener, err := listen(ctx)
	if err != nil {
		return err
	}
	s.onClose(func() error { listener.Close(); return nil }) // The service closes it too, if it gets that far.
	address := "http://" + listener.Addr().String()
	s.gitHub.SetWebhook(address + "/webhook")
	if s.pages != "" {
		s.enableSignIn(cfg, address)
	}
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	s.onClose(log.Close)
	svc, err := service.New(ctx, cfg, service.All, service.NewLogger(log, cfg))
	if err != nil {
		return err
	}
	s.onClose(svc.Close)
	if s.store, err = store.Open(ctx, cfg.DataDir, ""); err != nil {
		return err
	}
	s.onClose(s.store.Close)

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		served <- svc.Serve(serving, listener)
		fail(errors.New("the service stopped"))
	}()
	s.onClose(func() error { stop(); return <-served })
	return nil
}

// enableSignIn turns the session pages on. Somebody without access can sign in too, to see nothing.
func (s *stage) enableSignIn(cfg *config.Config, address string) {
	s.sessions, cfg.PublicURL, cfg.GitHub.BrowserURL = address, address, s.pages
	cfg.GitHub.ClientID, cfg.GitHub.ClientSecret = fakehub.ClientID, config.Secret(s.gitHub.ClientSecret())
	s.gitHub.EditApp(func(app *fakehub.App) { app.CallbackURLs = []string{address + web.CallbackPath} })
	s.gitHub.AddPerson("stranger")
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
	server := &http.Server{Handler: s.gitHub.Pages(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	s.onClose(server.Close)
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
		comments := s.repo.Issue(number).Comments
		// A hand-off is stored as its session finishes, and turns into the next: so look for it before that.
		waiting, err := s.store.Triggers.Waiting(ctx, s.repo.ID(), number+1)
		listed, listErr := s.store.Sessions.List(ctx, maxSessions)
		if err := cmp.Or(context.Cause(ctx), err, listErr); err != nil {
			return finished, err
		}
		switch unseen := len(listed) - len(finished); {
		case len(listed) == 0 && len(comments) > 0:
			return nil, fmt.Errorf("no session started: %s", markdown.Plain(comments[0].Body))
		case len(listed) > 0 && unseen == 0 && len(waiting) == 0:
			return finished, nil
		case unseen > 0 && listed[unseen-1].State == record.Finished:
			session, err := s.store.Sessions.Get(ctx, listed[unseen-1].ID)
			if err != nil {
				return finished, err
			}
			ended(session)
			finished, deadline = append(finished, session), time.Now().Add(timeout+time.Minute)
		}
	}
	return finished, errors.New("a session did not finish in time")
}

// loggedProblems returns the service's warnings and errors, as lines to add to an error.
func (s *stage) loggedProblems() string {
	log, _ := os.ReadFile(s.logPath()) // a log that cannot be read adds nothing
	var found strings.Builder
	for line := range strings.SplitSeq(string(log), "\n") {
		if strings.Contains(line, `"level":"warn"`) || strings.Contains(line, `"level":"error"`) {
			found.WriteString("\n" + line)
		}
	}
	return found.String()
}
