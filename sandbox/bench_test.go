package sandbox

import (
	"io"
	"net/http"
	"os/exec"
	"testing"
)

// BenchmarkJail opens a jail, runs true and closes it. What probes add is the difference between
// "probed" and "throwaway".
func BenchmarkJail(b *testing.B) {
	session := func(throwaway, probe bool) func(*testing.B) {
		return func(b *testing.B) {
			f := newFixture(b, jailed())
			f.lasting()
			f.Throwaway = throwaway
			f.gateway(http.StatusForbidden)
			spec := f.spec()
			for b.Loop() {
				sandbox, err := Open(b.Context(), spec)
				f.must(err)
				if probe {
					_, err = sandbox.Probe(b.Context(), containsSecret)
					f.must(err)
				}
				_, err = sandbox.Run(b.Context(), Cmd{Args: []string{"true"}})
				f.must(err)
				f.must(sandbox.Close())
			}
		}
	}
	b.Run("baseline-bwrap", func(b *testing.B) {
		f := newFixture(b, jailed())
		for b.Loop() {
			f.must(exec.CommandContext(b.Context(), "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true").Run())
		}
	})
	b.Run("throwaway", session(true, false))
	b.Run("probed", session(true, true))
	b.Run("lasting", session(false, false))
}

// BenchmarkProbes times all five probes in an open jail, beside the least that a command costs there.
func BenchmarkProbes(b *testing.B) {
	f := newFixture(b, jailed())
	f.gateway(http.StatusForbidden)
	sandbox := f.open()
	each := func(step func() error) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				if err := step(); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("baseline-true", each(func() error { _, err := sandbox.Run(b.Context(), Cmd{Args: []string{"true"}}); return err }))
	b.Run("probes", each(func() error { _, err := sandbox.Probe(b.Context(), containsSecret); return err }))
}

// BenchmarkWatch is one look at the memory and processes of a jail that has ten idle ones. A host that
// delegates no control group pays for that four times a second.
func BenchmarkWatch(b *testing.B) {
	f := newFixture(b, jailed())
	f.openWithoutControlGroups()
	started, output := io.Pipe()
	go func() {
		_, _ = f.sandbox.Run(b.Context(), Cmd{Args: []string{"sh", "-c", "for i in $(seq 9); do sleep 600 & done; echo; wait"}, Stdout: output})
	}()
	_, err := started.Read(make([]byte, 1))
	f.must(err)
	b.Run("baseline-ps", func(b *testing.B) {
		for b.Loop() {
			f.must(exec.CommandContext(b.Context(), "ps", "-eo", "ppid,nlwp,rss").Run())
		}
	})
	b.Run("look", func(b *testing.B) {
		w := f.sandbox.watcher
		look := processWatch{limits: w.watched, processes: w.processes, disk: w.disk}
		for b.Loop() {
			if limit := look.exceeded(false); limit != nil {
				b.Fatal(limit)
			}
		}
	})
}
