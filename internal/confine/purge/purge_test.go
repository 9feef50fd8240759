package purge_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestLockedDirectoriesGoAndWhatALinkLeadsToIsUntouched(t *testing.T) {
	testenv.Unprivileged(t, func(t *testing.T) {
		dir := t.TempDir()
		lock := exec.Command("sh", "-ec", `odd=tree/$(printf 'not\377text')
			mkdir -p "$odd/inner" beside; touch "$odd/inner/file"; ln -s ../beside tree/link
			chmod 0 "$odd/inner" "$odd" tree; chmod 500 beside`)
		lock.Dir = dir
		if out, err := lock.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		tree := filepath.Join(dir, "tree")
		if err := purge.Tree(tree); err != nil {
			t.Error(err)
		}
		if _, err := os.Lstat(tree); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the tree is still there: %v", err)
		}
		if info, err := os.Stat(filepath.Join(dir, "beside")); err != nil || info.Mode().Perm() != 0o500 {
			t.Errorf("the directory beside it is now %v, %v", info, err)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestATreeFarDeeperThanTheLimitOnDescriptors(t *testing.T) {
	testenv.Unprivileged(t, func(t *testing.T) {
		top := t.TempDir()
		dir, err := unix.Open(top, unix.O_RDONLY, 0)
		must(t, err)
		for range 30_000 {
			must(t, unix.Mkdirat(dir, "d", 0o700))
			below, err := unix.Openat(dir, "d", unix.O_RDONLY, 0)
			must(t, errors.Join(err, unix.Fchmod(dir, 0), unix.Close(dir)))
			dir = below
		}
		var usual syscall.Rlimit
		must(t, errors.Join(unix.Close(dir), os.Chmod(top, 0o700), syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual)))
		must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 32, Max: usual.Max}))
		defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)) }()

		if err := purge.Tree(filepath.Join(top, "d")); err != nil || exists(filepath.Join(top, "d")) {
			t.Errorf("the tree is still there: %v", err)
		}
	})
}

func TestWhatIsNoDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.MkdirAll("kept/inner", 0o700), os.Symlink("kept", "link"), os.Symlink("kept", "slashed"), unix.Mkfifo("pipe", 0o600)))
	for _, path := range []string{"link", "slashed/", "pipe", "absent", "absent/too", ""} {
		if err := purge.Tree(path); err != nil || exists(path) {
			t.Errorf("%q: %v", path, err)
		}
	}
	for _, path := range []string{".", "kept/inner/.."} {
		if err := purge.Tree(path); !errors.Is(err, syscall.EINVAL) {
			t.Errorf("%q: %v, want it refused", path, err)
		}
	}
	if !exists("kept/inner") {
		t.Error("what a link led to was removed")
	}
}

func TestWhatCannotBeRemovedKeepsItsErrno(t *testing.T) {
	testenv.Unprivileged(t, func(t *testing.T) {
		t.Chdir(t.TempDir())
		must(t, errors.Join(os.MkdirAll("locked/tree/inner", 0o700), os.Chmod("locked", 0o500)))
		if err := purge.Tree("locked/tree"); !errors.Is(err, syscall.EACCES) || exists("locked/tree/inner") {
			t.Errorf("got %v, want a refusal for the top alone", err)
		}
		must(t, os.Chmod("locked", 0o700))
	})
}

func TestAWalkIsNotLedOutOfItsTree(t *testing.T) {
	for name, test := range map[string]struct {
		at     string
		change func() error
	}{
		"a link takes a directory's place": {"inner", func() error {
			return errors.Join(os.Rename("tree/inner", "away"), os.Symlink("../outside", "tree/inner"))
		}},
		"the directory is moved out": {"file", func() error { return os.Rename("tree/inner", "outside/inner") }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must(t, errors.Join(os.MkdirAll("tree/inner", 0o700), os.WriteFile("tree/inner/file", nil, 0o600), os.MkdirAll("outside/canary", 0o700)))
			var outside unix.Stat_t
			must(t, unix.Stat("outside", &outside))
			visit := func(e purge.Entry) error {
				var parent purge.Entry
				err := unix.Fstat(e.Parent, &parent.Stat)
				if err != nil || parent.Is(&outside) {
					t.Errorf("it visited %s, outside the tree (%v)", e.Name, err)
				}
				return err
			}
			err := purge.Walk("tree", func(e purge.Entry) error {
				if e.Name == test.at {
					must(t, test.change())
				}
				return visit(e)
			}, visit)
			if err == nil {
				t.Error("the walk did not notice")
			}
		})
	}
}
