package record

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/tokens"
)

func TestClassify(t *testing.T) {
	outage := func(err error, reachable bool) error {
		return DuringOutage(t.Context(), err, func(context.Context) bool { return reachable })
	}
	refused := &workspace.RefusedError{Message: "no"}
	for name, c := range map[string]struct {
		err  error
		want Class
	}{
		"anything unknown":                  {errors.New("odd"), Retry},
		"a time to wait for":                {WaitFor(time.Second, "later"), Wait},
		"a refused push":                    {refused, Permanent},
		"a repository out of reach":         {tokens.ErrNoRepository, Permanent},
		"a checkout that is too large":      {workspace.ErrOverQuota, Permanent},
		"the outermost class":               {As(WorkerFault, As(Permanent, refused)), WorkerFault},
		"a failure while GitHub answers":    {outage(workspace.ErrUnavailable, true), Retry},
		"a failure while it does not":       {outage(workspace.ErrUnavailable, false), Wait},
		"a refusal, whether or not it does": {outage(refused, false), Permanent},
		"a cancel among other errors":       {errors.Join(context.Canceled, Errorf(Cancelled, "enough")), Cancelled},
	} {
		if got := Classify(fmt.Errorf("wrapped: %w", c.err)); got != c.want {
			t.Errorf("%s: got the class %d, want %d", name, got, c.want)
		}
	}
}
