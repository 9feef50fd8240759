package record

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// Loop takes a session through the steps of its state: next, do, apply, save.
type Loop struct {
	Session *Session
	// Do does a step. It may return a result, an error, both or neither.
	Do func(context.Context, Step) (Result, error)
	// Diagnose returns a step's error, with another class if the machine or an outage is to blame.
	Diagnose func(context.Context, Step, error) error
	// Save stores the session, and brings its CancelReason up to date.
	Save func() error
	// Listen applies an [AnotherTurn] for the messages that have come, and stores that.
	Listen func() error
	// Secrets are taken out of the errors that are recorded.
	Secrets *secret.Set
}

// Run returns nil once the session is in its next state, which is for the caller to store. An error
// asks for another lease, and everything before it has been saved.
func (l Loop) Run(ctx context.Context) error {
	s, state := l.Session, l.Session.State
	var postponed error
	for {
		step, err := l.next()
		if err != nil || step == NoStep {
			return errors.Join(postponed, err)
		}
		result, err := l.do(ctx, step)
		if result != nil {
			Apply(s, result)
		}
		switch {
		case err == nil:
			s.pass.done = append(s.pass.done, step)
		case errors.Is(ctx.Err(), context.Canceled): // The service is stopping, or the lease is lost.
			return errors.Join(err, l.Save())
		default:
			postponed = errors.Join(postponed, l.fail(ctx, step, err))
		}
		if s.State != state {
			return nil
		}
		if result == nil && err == nil {
			continue // Whatever the step applied itself is saved with the next.
		}
		if err := l.Save(); err != nil {
			return err
		}
	}
}

// next listens before each step. Only bundling comes first, so that any worker can take the next turn.
func (l Loop) next() (Step, error) {
	s := l.Session
	if step := Next(s); step == Bundle || step == Recall || step == NoStep || !s.Listening() {
		return step, nil
	}
	if err := l.Listen(); err != nil {
		return NoStep, fmt.Errorf("look for messages: %w", err)
	}
	if s.Listening() {
		Apply(s, AnotherTurn{}) // The last turn may have ended with some unheard.
	}
	return Next(s), nil
}

// errPanic is a failure that no diagnosis may excuse.
var errPanic = errors.New("Paddock has a bug, and its log has the details") //nolint:staticcheck // a name

func (l Loop) do(ctx context.Context, step Step) (_ Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			zerolog.Ctx(ctx).Error().Str("step", string(step)).Str("panic", fmt.Sprint(cause)).Bytes("stack", debug.Stack()).Msg("a step panicked")
			err = errPanic
		}
	}()
	return l.Do(ctx, step)
}

// fail returns the error unless the step is given up.
func (l Loop) fail(ctx context.Context, step Step, err error) error {
	if class := Classify(err); (class == Retry || class == Permanent) && !errors.Is(err, errPanic) {
		err = l.Diagnose(ctx, step, err)
	}
	class := Classify(err)
	if !l.Session.fail(step, class, l.Secrets.Redact(Explain(err))) {
		return fmt.Errorf("%s: %w", step, err)
	}
	if class != Cancelled {
		zerolog.Ctx(ctx).Warn().Err(err).Str("step", string(step)).Msg("a step was given up")
	}
	return nil
}
