package sandbox

import (
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// breakBubblewrap puts a bwrap on PATH that edits its options with a sed script, and then runs the real one.
func (f *fixture) breakBubblewrap(edit string) {
	f.tb.Helper()
	f.write("broken/script", "#!/bin/sh\nsed -z '"+edit+"' <&4 >"+f.path("options")+
		"\nexec "+testenv.Program(f.tb, "bwrap")+` "$@" 4<`+f.path("options")+"\n")
	f.symlink("script", "broken/bwrap")
	f.tb.Setenv("PATH", f.path("broken")+":"+os.Getenv("PATH"))
}

func TestProbesCatchABrokenJail(t *testing.T) {
	for probe, sabotage := range map[string]func(*fixture){
		"write outside the workspace": func(f *fixture) { f.breakBubblewrap("s/^--ro-bind-try$/--bind-try/") },
		"connect around the gateway":  func(f *fixture) { f.breakBubblewrap("/^--unshare-net$/d") },
		"read a hidden file": func(f *fixture) {
			f.openAltered(cgroup.Find(), func(config *jail.Config) { config.Hidden, config.Read = nil, []string{f.path("app.pem")} })
		},
		"look for real secrets": func(f *fixture) { f.write("data/session/work/.git/config", "token = made-up-secret") },
	} {
		t.Run(strings.Fields(probe)[0], func(t *testing.T) {
			inJail(t, func(t *testing.T, f *fixture) {
				sabotage(f)
				probes, err := f.open().Probe(t.Context(), containsSecret)
				if !errors.Is(err, ErrContradicted) || !strings.Contains(err.Error(), probe) {
					t.Errorf("got %v", err)
				}
				if diff := cmp.Diff([]string{probe}, observed(probes)); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestProbesCatchAnOpenDataDirectory(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.write("data/paddock.db", "records")
		f.openAltered(cgroup.Find(), func(config *jail.Config) { config.Hidden, config.Read = nil, []string{f.path("data")} })
		if _, err := f.open().Probe(t.Context(), nil); !errors.Is(err, ErrContradicted) || !strings.Contains(err.Error(), "read a hidden file") {
			t.Errorf("got %v", err)
		}
	})
}

func TestProbesInNoneGetThroughAsExpected(t *testing.T) {
	t.Parallel()
	forEach(t, []subject{unconfined()}, func(t *testing.T, f *fixture) {
		f.Env = []string{"KEY=made-up-secret"}
		probes, err := f.open().Probe(t.Context(), containsSecret)
		if err != nil || len(probes) != 4 || slices.ContainsFunc(probes, func(p Probe) bool { return p.Expected != Succeeded || p.Observed != Succeeded }) {
			t.Errorf("got %+v, %v", probes, err)
		}
	})
}

func TestAnOpenAllowlistDoesNotContradictItsProbe(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.gateway(http.StatusBadGateway)
		f.Network.Allow = []string{"*"}
		probes, err := f.open().Probe(t.Context(), containsSecret)
		if diff := cmp.Diff([]string{"ask for an unlisted host"}, observed(probes)); diff != "" || err != nil {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}

func TestAGatewayThatDoesNotAnswerIsNotARefusal(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.Socket = f.serveSocket("data/session/socket")
		if _, err := f.open().Probe(t.Context(), containsSecret); err == nil || !strings.Contains(err.Error(), "the gateway does not answer") {
			t.Errorf("got %v", err)
		}
	})
}
