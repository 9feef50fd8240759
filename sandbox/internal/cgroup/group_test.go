package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A kernel runs one version at a time, so these tests lay both out as plain files. Package sandbox
// tests the host's version for real.

func hierarchy(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func limitAll(t *testing.T, host Host) *Group {
	t.Helper()
	group := host.NewGroup()
	if err := errors.Join(group.Limit(Memory, 1<<30), group.Limit(CPU, Period/2), group.Limit(PIDs, 64)); err != nil {
		t.Fatal(err)
	}
	return group
}

func requireFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for name := range want {
		content, _ := os.ReadFile(filepath.Join(root, name))
		got[name] = string(content)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVersion1(t *testing.T) {
	root := hierarchy(t, map[string]string{"memory/service/tasks": "", "cpu,cpuacct/tasks": "", "pids/tasks": ""})
	name := limitAll(t, find(root, "3:pids:/\n2:memory:/service\n1:cpu,cpuacct:/\n0::/\n")).name
	requireFiles(t, root, map[string]string{
		"memory/service/" + name + "/memory.limit_in_bytes": "1073741824",
		"cpu,cpuacct/" + name + "/cpu.cfs_quota_us":         "50000",
		"pids/" + name + "/pids.max":                        "64",
	})
}

func TestVersion2(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	root := hierarchy(t, map[string]string{"service/cgroup.controllers": "cpu io memory pids", "service/cgroup.procs": self})
	group := limitAll(t, find(root, "0::/service\n"))
	requireFiles(t, filepath.Join(root, "service"), map[string]string{
		serviceLeaf + "/cgroup.procs": self,
		group.name + "/memory.max":    "1073741824",
		group.name + "/cpu.max":       "50000 100000",
		group.name + "/pids.max":      "64",
	})
	if err := write(filepath.Join(root, "service", group.name), "memory.events", "oom 3\noom_kill 2\n"); err != nil || group.OutOfMemoryKills() != 2 {
		t.Errorf("counted %d kills, want 2 (%v)", group.OutOfMemoryKills(), err)
	}
	if got := find(root, "0::/service/"+serviceLeaf)[Memory].dir; got != filepath.Join(root, "service") {
		t.Errorf("once the service has moved, its groups go in %s", got)
	}
}

func TestWhatIsNotDelegatedIsRefused(t *testing.T) {
	root := hierarchy(t, map[string]string{
		"login/cgroup.controllers": "memory", "login/cgroup.procs": "1\n" + strconv.Itoa(os.Getpid()),
		"partial/cgroup.controllers": "pids", "partial/cgroup.procs": "",
	})
	for _, membership := range []string{"0::/login", "0::/partial", "0::/../outside", "1:memory:/unmounted", ""} {
		if err := find(root, membership).NewGroup().Limit(Memory, 1<<30); !errors.Is(err, errNotDelegated) {
			t.Errorf("%q gives %v", membership, err)
		}
	}
}

func TestAKilledServicesGroupsAreCleared(t *testing.T) {
	root := t.TempDir()
	old := time.Now().Add(-2 * staleAge)
	for name, made := range map[string]time.Time{groupPrefix + "stale": old, groupPrefix + "starting": time.Now(), "other": old} {
		if dir := filepath.Join(root, name); errors.Join(os.Mkdir(dir, 0o755), os.Chtimes(dir, made, made)) != nil {
			t.Fatal("cannot make", dir)
		}
	}
	removeStale(root)
	left, _ := filepath.Glob(filepath.Join(root, "*"))
	if diff := cmp.Diff([]string{filepath.Join(root, "other"), filepath.Join(root, groupPrefix+"starting")}, left); diff != "" {
		t.Error(diff)
	}
}
