package sandbox

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func contained() subject {
	return subject{"container", func(tb testing.TB, s *Spec) {
		s.Mode, s.Image = Container, testenv.Image(tb)
		s.Engine = Engine{Host: testenv.EngineHost(tb), Dir: filepath.Join(filepath.Dir(s.Scratch), "engine")}
	}}
}

// inContainer starts a test of what only container mode promises.
func inContainer(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t, contained())
}

const installationLabel = "app.paddock.installation="

// containers returns the ids of this installation's containers, running or not.
func (f *fixture) containers() []string {
	f.tb.Helper()
	return strings.Fields(testenv.Docker(f.tb, "ps", "--all", "--quiet", "--filter", "label="+installationLabel+f.Engine.Dir))
}

func (f *fixture) awaitNoContainers() {
	f.tb.Helper()
	for deadline := time.Now().Add(time.Minute); len(f.containers()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.tb.Fatal("a container is still there")
		}
	}
}

func TestTheEngineSeesNoEnvironmentAndGrantsNothing(t *testing.T) {
	f := inContainer(t)
	f.gateway(http.StatusOK)
	f.Env = []string{"KEY=a-placeholder"}
	f.Limits = Limits{MemoryBytes: 512 << 20, CPUs: 1.5, PIDs: 200}
	f.ReadOnlyMounts = []string{f.mkdir("data/objects")}
	f.allows(`echo "$KEY"; id -un; ls /sys/class/net`, "a-placeholder\nagent\nlo")
	f.allows("head -c 70000000 /dev/zero >/dev/shm/big", "")

	id := f.containers()[0]
	if text := testenv.Docker(t, "inspect", id); strings.Contains(text, "a-placeholder") {
		t.Errorf("the engine knows the environment:\n%s", text)
	}
	const settings = `{{with .HostConfig}}{{.NetworkMode}} {{.ReadonlyRootfs}} {{.Privileged}} {{.CapDrop}} {{.Memory}} {{.MemorySwap}} {{.CPUQuota}} {{json .PidsLimit}}{{end}}`
	if got, want := testenv.Docker(t, "inspect", "--format", settings, id), "none true false [ALL] 536870912 536870912 150000 200"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var mounts []struct {
		Source string
		RW     bool
	}
	f.must(json.Unmarshal([]byte(testenv.Docker(t, "inspect", "--format", "{{json .Mounts}}", id)), &mounts))
	self, err := os.Executable()
	f.must(err)
	for _, m := range mounts {
		lent := slices.Contains([]string{self, f.Workspace, f.Socket, f.ReadOnlyMounts[0]}, m.Source) || filepath.Dir(m.Source) == f.Scratch
		if !lent || m.RW != (m.Source == f.Workspace) {
			t.Errorf("the container has %+v", m)
		}
	}
	f.allows("test ! -s /etc/resolv.conf", "")

	f.must(f.open().Close())
	if left := f.containers(); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestHomeAndTempRunProgramsAndStayInMemory(t *testing.T) {
	f := inContainer(t)
	f.allows(`for dir in "$HOME" /tmp; do cp /bin/sh "$dir/built"; "$dir/built" -c "stat -f -c %T $dir"; done`, "tmpfs\ntmpfs")
}

func TestRunningOutOfMemoryInAContainer(t *testing.T) {
	f := inContainer(t)
	f.Limits.MemoryBytes = 200 << 20
	f.helper()
	if _, exit := f.sh("$HELPER allocate || exit 2"); exit != (Exit{Code: 2, OutOfMemory: true}) {
		t.Errorf("a child that is too large gives %+v", exit)
	}
	if _, exit := f.sh("kill -KILL $$"); exit != (Exit{Code: killed}) {
		t.Errorf("a later command that is killed gives %+v", exit)
	}
	// Files take the memory here, so the largest process, which the kernel chooses, is the init.
	if _, exit := f.sh("exec cat /dev/zero >/tmp/large"); exit != (Exit{Code: killed, OutOfMemory: true}) {
		t.Errorf("filling the temporary directory gives %+v", exit)
	}
}

func TestTheProcessLimitOfAContainer(t *testing.T) {
	f := inContainer(t)
	f.Limits.PIDs = 64
	f.allows("for i in $(seq 10); do sleep 600 & done", "")
	f.refuses("for i in $(seq 100); do sleep 600 & done", "fork")
	f.claims("using more than 64 processes", true)
}

func TestALimitThatTheEngineDropped(t *testing.T) {
	t.Parallel()
	var none containerFacts
	if err := none.requireLimits(Limits{PIDs: 64}); err == nil || !strings.Contains(err.Error(), "cannot enforce limits.pids") {
		t.Errorf("an explicit limit gives %v", err)
	}
	stopped, err := stops(containerPosture(Spec{}, none), "of memory")
	if err := errors.Join(err, none.requireLimits(Limits{})); err != nil || stopped {
		t.Errorf("a default limit: claimed %v, %v", stopped, err)
	}
}

// owners returns the user ids of the files in dir.
func (f *fixture) owners(dir string) []int {
	var ids []int
	f.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		err = errors.Join(err, syscall.Lstat(path, &stat))
		ids = append(ids, int(stat.Uid))
		return err
	}))
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestALastingDirectoryInAContainer(t *testing.T) {
	f := inContainer(t)
	dir := f.mkdir(`a "real", odd:dir`)
	f.Workspace, f.Throwaway = f.symlink(dir, "link"), false
	for _, name := range []string{".git/hooks/pre-commit", ".git/config", "main.go", "frozen", "private/key", "paddock.yml"} {
		f.write("link/"+name, "before")
	}
	f.symlink(f.write("outside", "the host's"), "link/way-out")
	f.Hidden = append(f.Hidden, f.path("link/paddock.yml"))
	f.Filesystem = Filesystem{Deny: []string{"private"}, DenyWrite: []string{"frozen"}}

	f.allows(`echo after >main.go; mkdir -p new/dir; cat frozen; cat paddock.yml; ls private`, "before")
	for _, prefix := range []string{"", "$HOST/link/"} {
		for _, path := range []string{".git/hooks/pre-commit", ".git/config", ".mcp.json/x", ".vscode/tasks.json", "frozen", "private/new"} {
			f.refuses("echo after >"+prefix+path, readOnly)
		}
	}
	f.refuses("mv .git elsewhere", busy)
	f.refuses("cat way-out", noSuchFile)
	f.claims("changing agent, shell, editor or git configuration", true)
	for _, path := range []string{"outside", "link/paddock.yml", "link/private"} {
		if got := f.owners(f.path(path)); !slices.Equal(got, []int{os.Geteuid()}) {
			t.Errorf("%s was lent to %v", path, got)
		}
	}

	f.must(f.open().Close())
	if got := f.owners(dir); !slices.Equal(got, []int{os.Geteuid()}) || f.exists("link/.vscode") || f.read("link/main.go") != "after\n" {
		t.Errorf("afterwards the owners are %v, or a placeholder is left, or the change is lost", got)
	}
}

func TestRootRunsAContainerAsTheWorkspacesOwner(t *testing.T) {
	f := inContainer(t)
	want := "4321"
	if os.Geteuid() == 0 {
		f.must(os.Chown(f.Workspace, 4321, 4321))
	} else {
		own, err := exec.Command("id", "-u").Output()
		f.must(err)
		want = strings.TrimSpace(string(own))
	}
	f.gateway(http.StatusForbidden)
	f.allows("touch file; id -u", want)
	_, err := f.open().Probe(t.Context(), nil)
	f.must(err)
}

func TestRootDoesNotLendItsHome(t *testing.T) {
	f := newFixture(t, contained())
	t.Setenv("HOME", f.Workspace)
	if os.Geteuid() == 0 {
		f.refusesToOpen("it is a home or system directory")
	} else {
		f.allows("touch file", "")
	}
}

func TestTheLastContainerGivesADirectoryBack(t *testing.T) {
	first := inContainer(t)
	second := newFixture(t, contained())
	second.Workspace, first.Throwaway, second.Throwaway = first.Workspace, false, false
	first.allows("touch first", "")
	second.allows("touch second", "")
	first.must(first.open().Close())
	second.allows("echo more >>first", "")
	second.must(second.open().Close())
	if got := first.owners(first.Workspace); !slices.Equal(got, []int{os.Geteuid()}) {
		t.Errorf("the owners are %v", got)
	}
}

func TestADirectNetwork(t *testing.T) {
	f := inContainer(t)
	f.Network.Direct = true
	f.gateway(http.StatusOK)
	f.allows("ls -d /sys/class/net/eth0", "/sys/class/net/eth0")
	f.claims("around the gateway", false)
	if _, err := f.open().Probe(t.Context(), nil); err != nil || !strings.HasPrefix(f.open().Posture().Widenings[0], "network.direct") {
		t.Errorf("got %v and %q", err, f.open().Posture().Widenings)
	}

	f.open().spec.Network.Direct, f.open().spec.Socket = false, "" // as if the engine had given a network unasked
	if probes, err := f.open().Probe(t.Context(), nil); !errors.Is(err, ErrContradicted) || !slices.Equal(observed(probes), []string{"connect around the gateway"}) {
		t.Errorf("the probes did not notice: %+v, %v", probes, err)
	}
}

func TestAContainerThatCannotBeBuiltAsAsked(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*fixture){
		"start Docker, or name the engine":      func(f *fixture) { f.Engine.Host = "unix://" + f.path("no.sock") },
		"has no image paddock-absent:1: pull":   func(f *fixture) { f.Image = "paddock-absent:1" },
		"lacks /opt/agent and claude":           func(f *fixture) { f.Commands = []string{"claude", "git", "/opt/agent", "./later.sh"} },
		"either sandbox.image or sandbox.build": func(f *fixture) { f.Image = "" },
		"builds are off":                        func(f *fixture) { f.Image, f.Build = "", &Build{BaseImage: f.Image} },
		"cannot enforce filesystem.read":        func(f *fixture) { f.Filesystem.Read = []string{"/opt"} },
		"cannot enforce network.deny":           func(f *fixture) { f.Network = Network{Direct: true, Deny: []string{"a.example"}} },
	} {
		t.Run(want, func(t *testing.T) {
			f := inContainer(t)
			change(f)
			f.refusesToOpen(want)
			if left := f.containers(); len(left) > 0 {
				t.Errorf("it left %v", left)
			}
		})
	}
}

func TestACancelledStartLeavesNoContainer(t *testing.T) {
	f := inContainer(t)
	for _, timeout := range []time.Duration{time.Millisecond, 30 * time.Millisecond, 150 * time.Millisecond} {
		f.Scratch = f.mkdir(timeout.String())
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		if sandbox, err := Open(ctx, f.spec()); err == nil {
			f.must(sandbox.Close())
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		cancel()
		if left := f.containers(); len(left) > 0 {
			t.Errorf("after %s it left %v", timeout, left)
		}
	}
}

// service returns a process that opens f's sandbox, says "ready" and waits to be killed.
func (f *fixture) service(wrapper ...string) *exec.Cmd {
	spec, err := json.Marshal(f.spec())
	f.must(err)
	args := slices.Concat(wrapper, []string{os.Args[0], helperFlag, "open", string(spec)})
	return exec.CommandContext(f.tb.Context(), args[0], args[1:]...)
}

// openForever is the process of [fixture.service].
func openForever(encoded string) error {
	var spec Spec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return err
	}
	sandbox, err := Open(context.Background(), spec)
	if err != nil {
		return err
	}
	_, err = sandbox.Run(context.Background(), Cmd{Args: []string{"sh", "-c", "echo ready; sleep 600"}, Stdout: os.Stdout})
	return err
}

func (f *fixture) startService() (kill func()) {
	service := f.service()
	output, err := service.StdoutPipe()
	f.must(err)
	f.must(service.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		f.tb.Fatalf("the service said %q", line)
	}
	return func() {
		f.must(service.Process.Kill())
		_ = service.Wait()
	}
}

func TestAContainerGoesWhenItsServiceIsKilled(t *testing.T) {
	f := inContainer(t)
	kill := f.startService()
	if got := f.containers(); len(got) != 1 {
		t.Fatalf("the service has the containers %v", got)
	}
	kill()
	f.awaitNoContainers()
}

func TestSweepRemovesOnlyThisInstallationsOrphans(t *testing.T) {
	f := inContainer(t)
	other := newFixture(t, contained())
	// What a process leaves if it is killed between creating a container and starting it.
	for _, owner := range []*fixture{f, other} {
		testenv.Docker(t, "create", "--label", installationLabel+owner.Engine.Dir, "--label", "app.paddock.lease="+owner.mkdir("dead"), f.Image, "true")
	}
	f.allows("echo open", "open")

	if n, err := f.Engine.Sweep(t.Context()); n != 1 || err != nil || len(f.containers()) != 1 || len(other.containers()) != 1 {
		t.Errorf("removed %d (%v), and left %v and the other installation's %v", n, err, f.containers(), other.containers())
	}
	f.allows("echo still open", "still open")
	if n, err := other.Engine.Sweep(t.Context()); n != 1 || err != nil {
		t.Errorf("the other installation removed %d (%v)", n, err)
	}
}

// A private mount gives the service files that the engine cannot see, as a remote engine could not.
func TestAnEngineThatCannotSeeOurPaths(t *testing.T) {
	f := inContainer(t)
	testenv.Bubblewrap(t)
	private := f.mkdir("private")
	f.Workspace = filepath.Join(private, rand.Text())
	output, err := f.service("bwrap", "--dev-bind", "/", "/", "--tmpfs", private, "--dir", f.Workspace).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "the engine cannot see Paddock's files: use an engine on this host") {
		t.Errorf("got %v: %s", err, output)
	}
}
