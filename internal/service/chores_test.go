package service

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
)

func TestChoreThatPanicsStartsAgain(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		starts, again := 0, make(chan struct{})
		stop := startChores(zerolog.New(&log).WithContext(t.Context()), func(ctx context.Context) {
			if starts++; starts == 1 {
				panic("a bad row")
			}
			close(again)
			<-ctx.Done()
		})
		<-again
		stop()
		if starts != 2 || !strings.Contains(log.String(), "a bad row") {
			t.Errorf("got %d starts, and the log %q", starts, log.String())
		}
	})
}
