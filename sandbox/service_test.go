package sandbox

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestTheEndOfACommandSparesOnlyServices(t *testing.T) {
	t.Parallel()
	testenv.Bubblewrap(t)
	f := newFixture(t, subject{"claude", func(_ testing.TB, s *Spec) { s.Mode = Claude }})
	service, err := f.open().StartService(t.Context(), Service{
		Command: []string{"sh", "-c", "(setsid sleep 600 & echo $! >/tmp/worker); exec sleep 600"},
		Ready:   []string{"test", "-s", "/tmp/worker"}, Env: []string{"PATH=/usr/bin:/bin"},
	})
	f.must(err)
	f.must(service.AwaitReady(t.Context()))

	f.allows("(setsid sleep 600 & echo $! >/tmp/stray)", "")
	f.allows("test ! -e /proc/$(cat /tmp/stray) && test -e /proc/$(cat /tmp/worker)", "")
	f.must(service.Err())
	f.must(service.Stop())
	f.allows("while test -e /proc/$(cat /tmp/worker); do sleep 0.05; done", "")
}
