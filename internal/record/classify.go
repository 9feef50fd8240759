package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

// Class says what follows an error.
type Class int

// The classes.
const (
	// Retry counts as a try, and the step is given up after a few.
	Retry Class = iota
	// Wait is nobody's fault, as with a rate limit or an outage, and does not count.
	Wait
	// WorkerFault is this machine's. It does not count, and another worker may take the session.
	WorkerFault
	// Permanent would happen again, so the step is given up.
	Permanent
	// Cancelled says that the session is no longer wanted. The error's text is the reason.
	Cancelled
)

// Classify returns the class of an error. The outermost that [As] gave it decides.
func Classify(err error) Class {
	if classed, ok := errors.AsType[*classedError](err); ok {
		return classed.class
	}
	switch _, waits := RetryAt(err); {
	case waits:
		return Wait
	case isPermanent(err), errors.Is(err, workspace.ErrBranchMoved), errors.Is(err, workspace.ErrOverQuota):
		return Permanent
	default:
		return Retry
	}
}

// permanent is an error that knows whether a retry would fail in the same way.
type permanent interface {
	error
	Permanent() bool
}

func isPermanent(err error) bool {
	cause, ok := errors.AsType[permanent](err)
	return ok && cause.Permanent()
}

// explained is an error that has a message for a person, without the detail that only a log needs.
type explained interface {
	error
	Explain() string
}

// Explain returns what to tell a person about an error.
func Explain(err error) string {
	if cause, ok := errors.AsType[explained](err); ok {
		return cause.Explain()
	}
	return err.Error()
}

type classedError struct {
	error
	class Class
}

func (e *classedError) Unwrap() error { return e.error }

// As gives an error a class, and leaves its text as it is.
func As(class Class, err error) error { return &classedError{err, class} }

// Errorf returns a new error of a class.
func Errorf(class Class, format string, args ...any) error {
	return As(class, fmt.Errorf(format, args...))
}

// Machine is a worker's disk and engine.
type Machine interface {
	// Fault returns an error of the class [WorkerFault] if the machine is to blame for a failure, and
	// otherwise nil. Given no failure, it says whether an agent may start.
	Fault(ctx context.Context, failure error) error
}

// DuringOutage gives an error that is worth another try the class [Wait], if GitHub cannot be reached at
// all. A request that keeps failing is thus given up in the end, and an outage is waited out.
func DuringOutage(ctx context.Context, err error, reachable func(context.Context) bool) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer stop()
	if Classify(err) == Retry && !reachable(ctx) {
		return As(Wait, err)
	}
	return err
}

// scheduled is an error that knows when trying again can succeed.
type scheduled interface {
	error
	RetryAt() time.Time
}

// RetryAt returns the time until which an error asks to wait, if it names one.
func RetryAt(err error) (time.Time, bool) {
	if later, ok := errors.AsType[scheduled](err); ok {
		return later.RetryAt(), true
	}
	return time.Time{}, false
}

// WaitFor returns an error of the class [Wait] that asks for another try after some time.
func WaitFor(wait time.Duration, reason string) error { return &waitError{reason, wait} }

type waitError struct {
	reason string
	wait   time.Duration
}

func (e *waitError) Error() string      { return e.reason }
func (e *waitError) RetryAt() time.Time { return time.Now().Add(e.wait) }
