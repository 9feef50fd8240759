// Package local runs the real service against the local GitHub, in this process, for `paddock demo` and `paddock try`.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/service"
	"github.com/paddock-app/paddock/internal/store"
)

// HubDir is the local GitHub's directory within a stage's.
const HubDir = "github"

// Stage is the local GitHub with one repository and, after [Stage.Prepare], the service. Their files are in Dir.
type Stage struct {
	Dir   string
	Hub   *fakehub.Hub
	Repo  *fakehub.Repo
	Store *store.Store

	service *service.Service
	fail    func(error)
	// closers run last to first.
	closers []func() error
}

// Open starts the local GitHub as host, with a repository to which person may write. Each later failure of the
// local GitHub or of the service goes to fail.
func Open(dir, host, repo string, files fakehub.Files, person string, fail func(error)) (*Stage, error) {
	hubDir := filepath.Join(dir, HubDir)
	if err := os.Mkdir(hubDir, 0o700); err != nil {
		return nil, err
	}
	hub, err := fakehub.Start(fakehub.Config{Dir: hubDir, Host: host, Report: fail})
	if err != nil {
		return nil, err
	}
	s := &Stage{Dir: dir, Hub: hub, Repo: hub.CreateRepo(repo, files), fail: fail}
	s.OnClose(func() error { hub.Close(); return nil })
	hub.GiveAppTo(s.Repo)
	s.Repo.AddUser(person, fakehub.Write)
	return s, nil
}

// Prepare makes the service, and opens its store.
func (s *Stage) Prepare(ctx context.Context, cfg *config.Config, part service.Part) error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	s.OnClose(log.Close)
	if s.service, err = service.New(ctx, cfg, part, service.NewLogger(log, cfg)); err != nil {
		return err
	}
	s.OnClose(s.service.Close)
	if s.Store, err = store.Open(ctx, cfg.DataDir, ""); err != nil {
		return err
	}
	s.OnClose(s.Store.Close)
	return nil
}

// Serve starts the service, which outlasts ctx and runs until the stage is closed. A worker needs no listener.
func (s *Stage) Serve(ctx context.Context, listener net.Listener) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		served <- s.service.Serve(ctx, listener)
		s.fail(errors.New("the service stopped"))
	}()
	s.OnClose(func() error { stop(); return <-served })
}

// OnClose has Close call closer, before those that were given earlier.
func (s *Stage) OnClose(closer func() error) { s.closers = append(s.closers, closer) }

// Close stops everything, and leaves the files.
func (s *Stage) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *Stage) logPath() string { return filepath.Join(s.Dir, "service.log") }

// WithLog adds the service's warnings and errors to err.
func (s *Stage) WithLog(err error) error {
	log, _ := os.ReadFile(s.logPath()) // A log that cannot be read adds nothing.
	var found strings.Builder
	for line := range strings.SplitSeq(string(log), "\n") {
		if strings.Contains(line, `"level":"warn"`) || strings.Contains(line, `"level":"error"`) {
			found.WriteString("\n" + line)
		}
	}
	return fmt.Errorf("%w%s", err, &found)
}

// BypassProxy keeps this process's requests for the local GitHub away from any HTTPS_PROXY. Call it before the first request.
func BypassProxy() error {
	hosts := strings.TrimPrefix(cmp.Or(os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))+","+fakehub.Host+","+fakehub.NumericHost, ",")
	if strings.HasPrefix(hosts, "*,") { // For git, a star means every host only if it stands alone.
		return nil
	}
	return errors.Join(os.Setenv("NO_PROXY", hosts), os.Setenv("no_proxy", hosts))
}
