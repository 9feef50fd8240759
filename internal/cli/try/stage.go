package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/trust"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

const (
	hubName, dataName, logName = "github", "data", "service.log"
	// person is who asks for the session.
	person        = "you"
	maxTitleChars = 72
	pollInterval  = 100 * time.Millisecond
	// queueTime is how long the session may wait for a worker that has nothing else to do.
	queueTime = time.Minute
)

// stage is the local GitHub and a worker. No webhook joins them, so nothing that the session does starts another.
type stage struct {
	dir   string
	hub   *fakehub.Hub
	repo  *fakehub.Repo
	copy  repoCopy
	store *store.Store
	// failures has the first failure of the local GitHub or the service.
	failures chan error
	// closers run last to first.
	closers []func() error
}

func openStage(dir, repo string) (*stage, error) {
	s := &stage{dir: dir, failures: make(chan error, 1)}
	hubDir := filepath.Join(dir, hubName)
	err := os.Mkdir(hubDir, 0o700)
	if err == nil {
		s.hub, err = fakehub.Start(fakehub.Config{Dir: hubDir, Report: s.fail})
	}
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { s.hub.Close(); return nil })
	s.repo = s.hub.CreateRepo(repo, nil)
	s.repo.AllowDrafts()
	s.hub.GiveAppTo(s.repo)
	s.repo.AddUser(person, fakehub.Write)
	s.copy = newRepoCopy(s.hub, s.repo)
	return s, nil
}

// BypassProxy keeps this process's requests for the local GitHub away from any HTTPS_PROXY. Call it before the first request.
func BypassProxy() error {
	hosts := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+fakehub.Host, ",")
	if strings.HasPrefix(hosts, "*,") { // For git, a star means every host only if it stands alone.
		return nil
	}
	return errors.Join(os.Setenv("NO_PROXY", hosts), os.Setenv("no_proxy", hosts))
}

func (s *stage) fail(err error) {
	select {
	case s.failures <- err:
	default:
	}
}

func (s *stage) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// start asks for the trial's session, and starts the worker.
func (s *stage) start(ctx context.Context, t Trial) error {
	cfg, err := s.configure(t)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, logName))
	if err != nil {
		return err
	}
	s.onClose(log.Close)
	logger := service.NewLogger(log, cfg)
	logger.Logger = logger.Level(zerolog.WarnLevel)
	svc, err := service.New(ctx, cfg, service.Worker, logger)
	if err != nil {
		return err
	}
	s.onClose(svc.Close)
	if s.store, err = store.Open(ctx, cfg.DataDir, ""); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	if err := s.store.Triggers.FollowUp(ctx, record.Waiting{Trigger: s.openIssue(t), Role: t.Role.Name}); err != nil {
		return err
	}

	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		served <- svc.Serve(serving, nil)
		s.fail(errors.New("the service stopped"))
	}()
	s.onClose(func() error { stop(); return <-served })
	return nil
}

func (s *stage) configure(t Trial) (*config.Config, error) {
	cfg := t.Config.Isolated(filepath.Join(s.dir, dataName), config.GitHub{
		URL: s.hub.URL(), AppID: fakehub.AppID, PrivateKeyFile: s.hub.KeyFile(), WebhookSecrets: []config.Secret{config.Secret(s.hub.WebhookSecret())},
	})
	cfg.Roles = cfg.Roles.Alone(t.Role)
	operators, err := trust.Extra(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	hubs, err := trust.Extra(s.hub.CAFile())
	if err != nil {
		return nil, err
	}
	cfg.CAFile = filepath.Join(s.dir, hubName, "roots.pem")
	return cfg, os.WriteFile(cfg.CAFile, slices.Concat(operators, hubs), 0o600)
}

// openIssue puts the prompt in an issue, and returns the request for a session on it.
func (s *stage) openIssue(t Trial) record.Trigger {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(t.Prompt), "\n")
	title := fmt.Sprintf("%.*s", maxTitleChars, firstLine)
	owner, name, _ := strings.Cut(t.Repo, "/")
	return record.Trigger{
		Delivery: "try", Installation: s.repo.InstallationID(), Sender: webhook.Account{Login: person},
		Repo: webhook.Repo{ID: s.repo.ID(), Owner: owner, Name: name, DefaultBranch: fakehub.DefaultBranch},
		Subject: webhook.Subject{
			Number: s.repo.OpenIssue(person, title, t.Prompt), Title: title, Body: t.Prompt, Author: person, Association: "MEMBER", AsOf: time.Now(),
		},
	}
}

// await returns the finished session. If ctx ends first, it calls stopping, cancels the session and waits
// on, until a further signal.
func (s *stage) await(ctx context.Context, stopping func()) (record.Session, error) {
	session, err := s.watch(ctx, false)
	if err == nil || ctx.Err() == nil {
		return session, err
	}
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	stopping()
	return s.watch(ctx, true)
}

func (s *stage) watch(ctx context.Context, cancel bool) (record.Session, error) {
	for lastActive := time.Now(); time.Since(lastActive) < queueTime; {
		listed, err := s.store.Sessions.List(ctx, 1)
		if err != nil {
			return record.Session{}, err
		}
		for _, session := range listed {
			if session.State == record.Finished {
				return s.store.Sessions.Get(ctx, session.ID)
			}
			if session.State != record.Queued {
				lastActive = time.Now()
			}
			if cancel {
				if _, err := s.store.Sessions.Cancel(ctx, session.ID, "it was interrupted"); err != nil {
					return record.Session{}, err
				}
				cancel = false
			}
		}
		select {
		case <-ctx.Done():
			return record.Session{}, context.Cause(ctx)
		case err := <-s.failures:
			return record.Session{}, s.withLog(err)
		case <-time.After(pollInterval):
		}
	}
	return record.Session{}, s.withLog(errors.New("the session could not start on this machine"))
}

// withLog adds the service's warnings and errors.
func (s *stage) withLog(err error) error {
	log, _ := os.ReadFile(filepath.Join(s.dir, logName)) // A log that cannot be read adds nothing.
	return fmt.Errorf("%w\n%s", err, log)
}
