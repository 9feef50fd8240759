package try

import (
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

	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/trust"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/webhook"
)

const (
	dataName = "data"
	// person is who asks for the session.
	person        = "you"
	maxTitleChars = 72
	pollInterval  = 100 * time.Millisecond
	// queueTime is how long the session may wait for a worker that has nothing else to do.
	queueTime = time.Minute
)

// stage is the local GitHub and a worker. No webhook joins them, so nothing that the session does starts another.
type stage struct {
	*local.Stage
	copy repoCopy
	// failures has the first failure of the local GitHub or the service.
	failures chan error
}

func openStage(dir, repo string) (_ *stage, err error) {
	s := &stage{failures: make(chan error, 1)}
	if s.Stage, err = local.Open(dir, fakehub.NumericHost, repo, nil, person, s.fail); err != nil {
		return nil, err
	}
	s.Repo.AllowDrafts()
	s.copy = newRepoCopy(s.Hub, s.Repo)
	return s, nil
}

func (s *stage) fail(err error) {
	select {
	case s.failures <- err:
	default:
	}
}

// start asks for the trial's session, and starts the worker.
func (s *stage) start(ctx context.Context, t Trial) error {
	cfg, err := s.configure(t)
	if err != nil {
		return err
	}
	if err := s.Prepare(ctx, cfg, service.Worker); err != nil {
		return err
	}
	if err := s.Store.Triggers.FollowUp(ctx, record.Waiting{Trigger: s.openIssue(t), Role: t.Role.Name}); err != nil {
		return err
	}
	s.Serve(ctx, nil)
	return nil
}

func (s *stage) configure(t Trial) (*config.Config, error) {
	cfg := t.Config.Isolated(filepath.Join(s.Dir, dataName), config.GitHub{
		URL: s.Hub.URL(), AppID: fakehub.AppID, PrivateKeyFile: s.Hub.KeyFile(), WebhookSecrets: []config.Secret{config.Secret(s.Hub.WebhookSecret())},
	})
	cfg.Roles = cfg.Roles.Alone(t.Role)
	operators, err := trust.Extra(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	hubs, err := trust.Extra(s.Hub.CAFile())
	if err != nil {
		return nil, err
	}
	cfg.CAFile = filepath.Join(s.Dir, local.HubDir, "roots.pem")
	return cfg, os.WriteFile(cfg.CAFile, slices.Concat(operators, hubs), 0o600)
}

// openIssue puts the prompt in an issue, and returns the request for a session on it.
func (s *stage) openIssue(t Trial) record.Trigger {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(t.Prompt), "\n")
	title := fmt.Sprintf("%.*s", maxTitleChars, firstLine)
	owner, name, _ := strings.Cut(t.Repo, "/")
	return record.Trigger{
		Delivery: "try", Installation: s.Repo.InstallationID(), Sender: webhook.Account{Login: person},
		Repo: webhook.Repo{ID: s.Repo.ID(), Owner: owner, Name: name, DefaultBranch: fakehub.DefaultBranch},
		Subject: webhook.Subject{
			Number: s.Repo.OpenIssue(person, title, t.Prompt), Title: title, Body: t.Prompt, Author: person, Association: "MEMBER", AsOf: time.Now(),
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

// watch returns the finished session. If the stage fails under one, it returns only that session's id.
func (s *stage) watch(ctx context.Context, cancel bool) (record.Session, error) {
	for lastActive := time.Now(); time.Since(lastActive) < queueTime; {
		listed, err := s.Store.Sessions.List(ctx, 1)
		if err != nil {
			return record.Session{}, err
		}
		for _, session := range listed {
			if session.State == record.Finished {
				return s.Store.Sessions.Get(ctx, session.ID)
			}
			if session.State != record.Queued {
				lastActive = time.Now()
			}
			if cancel {
				if _, err := s.Store.Sessions.Cancel(ctx, session.ID, "it was interrupted"); err != nil {
					return record.Session{}, err
				}
				cancel = false
			}
		}
		select {
		case <-ctx.Done():
			return record.Session{}, context.Cause(ctx)
		case err := <-s.failures:
			var begun record.Session
			if listed, _ = s.Store.Sessions.List(ctx, 1); len(listed) > 0 { // The failure is the error to tell.
				begun.ID = listed[0].ID
			}
			return begun, s.WithLog(err)
		case <-time.After(pollInterval):
		}
	}
	return record.Session{}, s.WithLog(errors.New("the session could not start on this machine"))
}
