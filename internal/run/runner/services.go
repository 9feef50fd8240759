package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	defaultReadyTimeout = time.Minute
	// maxServiceOutput bounds, in bytes, the end of a service's output that an error holds.
	maxServiceOutput = 2000
)

// service is one of a role's services, from its start until the end of its child.
type service struct {
	*sandbox.RunningService
	name string
	// output holds no real secret, and may be read once the service is stopped.
	output   tail.Buffer
	redactor io.WriteCloser
	stopped  bool
}

// startServices starts the role's services in the order of their names, each once the last is ready.
// They get none of the child's variables, and end with it.
func (c *openChild) startServices(ctx context.Context, l *launcher) error {
	all := l.job.Role.Services
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s := &service{name: name, output: tail.Buffer{Limit: maxServiceOutput}}
		s.redactor = c.secrets.Writer(&s.output)
		var err error
		if s.RunningService, err = c.StartService(ctx, describeService(l, all[name], s.redactor)); err != nil {
			return fmt.Errorf("start the service %s: %w", name, err)
		}
		c.services = append(c.services, s)
		if err := s.awaitReady(ctx, cmp.Or(all[name].Timeout, defaultReadyTimeout)); err != nil {
			return err
		}
	}
	return nil
}

func describeService(l *launcher, s roles.Service, output io.Writer) sandbox.Service {
	env := variables{"PATH": l.layout.Path, "HOME": l.layout.Home, "TMPDIR": l.layout.Temp}
	if s.Image == "" {
		env.parse(l.spec.OrdinaryEnv())
	}
	maps.Copy(env, s.Env)
	described := sandbox.Service{Command: s.Command, Image: s.Image, Env: env.list(), Output: output}
	if s.Ready != "" {
		described.Ready = []string{"sh", "-ec", s.Ready}
	}
	return described
}

func (s *service) awaitReady(ctx context.Context, timeout time.Duration) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := s.AwaitReady(bounded); {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case s.Err() != nil:
		return s.fail(ctx, fmt.Sprintf("ended before it was ready (%v); its command must work, and stay in the foreground", s.Err()))
	case ctx.Err() != nil:
		return s.fail(ctx, fmt.Sprintf("was not ready within the role's timeout: %v", err))
	case bounded.Err() != nil:
		return s.fail(ctx, fmt.Sprintf("was not ready after %s: %v; mend its ready command, or raise its timeout", timeout, err))
	default:
		return s.fail(ctx, fmt.Sprintf("is not ready: %v", err))
	}
}

// fail stops the service, and returns an error that says what it did and how its output ends.
func (s *service) fail(ctx context.Context, did string) error {
	s.stop(ctx)
	if output := s.output.String(); output != "" {
		return fmt.Errorf("the service %s %s. Its output ends:\n%s", s.name, did, output)
	}
	return fmt.Errorf("the service %s %s. It printed nothing", s.name, did)
}

func (s *service) stop(ctx context.Context) {
	if !s.stopped {
		s.stopped = true
		logCleanupError(ctx, errors.Join(s.Stop(), s.redactor.Close()))
	}
}

// endedServices returns an error for each service that has ended by itself since the last call.
func (c *openChild) endedServices(ctx context.Context) error {
	var errs []error
	for _, s := range c.services {
		if !s.stopped && s.Err() != nil {
			errs = append(errs, s.fail(ctx, fmt.Sprintf("ended early (%v)", s.Err())))
		}
	}
	return errors.Join(errs...)
}

// servicePrograms returns the programs of the services that run in the agent's own sandbox.
func servicePrograms(role roles.Role) (programs []string) {
	for _, name := range slices.Sorted(maps.Keys(role.Services)) {
		if s := role.Services[name]; s.Image == "" {
			programs = append(programs, s.Command[0])
		}
	}
	return programs
}

// servicesBriefing tells the agent what is running already.
func servicesBriefing(role roles.Role) string {
	if len(role.Services) == 0 {
		return ""
	}
	return "\n# Services\n\nThese are running on localhost: " + strings.Join(slices.Sorted(maps.Keys(role.Services)), ", ") +
		". Do not stop or restart them; the session fails if one ends.\n"
}
