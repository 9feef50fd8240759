package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/confine"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// openAltered builds the jail as another host would, or wrongly, behind the Spec's back.
func (f *fixture) openAltered(host cgroup.Host, alter func(*jail.Config)) {
	f.tb.Helper()
	start := func(ctx context.Context, spec Spec) (*instance, error) {
		facts := hostFacts(host)
		config := jailConfig(spec, facts.fencesSockets)
		alter(&config)
		facts.fencesSockets = config.FenceSockets
		return startJail(ctx, spec, config, host.NewGroup(), facts)
	}
	f.openWith(start)
}

func (f *fixture) openWith(start func(context.Context, Spec) (*instance, error)) {
	f.tb.Helper()
	sandbox, err := open(f.tb.Context(), f.spec(), start)
	f.must(err)
	f.sandbox = sandbox
	f.tb.Cleanup(func() { f.must(sandbox.Close()) })
}

func TestTheHostsSocketsAreOutOfReachUnlessListed(t *testing.T) {
	t.Parallel()
	for name, fenced := range map[string]bool{"landlock": true, "masks": false} {
		t.Run(name, func(t *testing.T) {
			inJail(t, func(t *testing.T, f *fixture) {
				if fenced && !confine.CanFenceSockets() {
					t.Skip("this kernel's Landlock does not govern Unix sockets")
				}
				abstract, err := new(net.ListenConfig).Listen(t.Context(), "unix", "@"+f.dir)
				f.must(err)
				f.serve(abstract, func(net.Conn) string { return "hello" })
				f.serveSocket("run/engine.sock")
				f.serveSocket("elsewhere/agent.sock")
				f.serveSocket("data/session/work/dev.sock")
				f.Filesystem = Filesystem{Read: []string{f.path("run")}, Sockets: []string{f.serveSocket("listed/db.sock")}}
				f.helper()
				f.openAltered(cgroup.Find(), func(config *jail.Config) { config.FenceSockets = fenced })

				f.allows("$HELPER dial unix $HOST/listed/db.sock; $HELPER listen /tmp/own.sock", "hello")
				f.refuses("$HELPER dial unix $HOST/elsewhere/agent.sock", noSuchFile)
				f.refuses("$HELPER dial unix @$HOST", "connection refused")
				for _, socket := range []string{"$HOST/run/engine.sock", "dev.sock"} {
					f.refuses("$HELPER dial unix "+socket, denied, "connection refused")
				}
				if late := f.serveSocket("run/late.sock"); fenced {
					f.refuses("$HELPER dial unix "+late, denied)
				} else {
					f.claims("a socket that appears later", false)
				}
			})
		})
	}
}

func TestTheHostsProcessesAreOutOfReach(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		neighbour := exec.CommandContext(t.Context(), "sleep", "600")
		f.must(neighbour.Start())
		t.Cleanup(func() { _ = neighbour.Wait() })
		f.Filesystem.Read = []string{"/"}
		f.allows("kill -0 $$", "")
		f.refuses(fmt.Sprint("kill -0 ", neighbour.Process.Pid), "no such process")
		f.refuses(fmt.Sprintf("cat /proc/%d/cmdline", neighbour.Process.Pid), noSuchFile)
	})
}

func TestNoNestedUserNamespaces(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		testenv.Program(t, "unshare")
		f.allows("unshare true", "")
		f.refuses("unshare --user true", notPermitted)
		f.refuses("bwrap --unshare-user --ro-bind / / true", "namespace")
	})
}

func TestNoSetuidFileIsLeftOnTheHost(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.allows("touch program; chmod 755 program", "")
		f.refuses("chmod u+s program", notPermitted)
	})
}

func TestAHostWithoutBubblewrapIsToldWhatToDo(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		t.Setenv("PATH", f.mkdir("bin"))
		f.refusesToOpen("install the bubblewrap package")
	})
}

func TestAContainerThatForbidsNamespacesIsToldWhatToDo(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.helper() // a jail is such a container
		f.refuses("mkdir /tmp/scratch; $HELPER service claude "+f.Workspace+" /tmp/scratch", "seccomp=unconfined")
	})
}

func TestNoneRefusesWhatItCannotEnforce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, unconfined())
	f.Filesystem.Deny, f.Limits.PIDs = []string{".env"}, 100
	f.refusesToOpen("mode none cannot enforce filesystem.deny and limits.pids")
	f.Mode = "chroot"
	if _, err := Open(t.Context(), f.Spec); err == nil {
		t.Error("an unknown mode opened")
	}
	if entries, _ := os.ReadDir(f.Scratch); len(entries) > 0 {
		t.Errorf("the refusals left %v", entries)
	}
}
