package jail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	_ "github.com/paddock-app/paddock/sandbox/internal/supervisor" // makes this binary the init
)

func TestAJailWhoseGrantBecameALinkDoesNotStart(t *testing.T) {
	testenv.Bubblewrap(t)
	for _, swapped := range []string{"", "docs", "docs/api"} {
		dir := testenv.ShortDir(t)
		config := Config{Workspace: dir + "/work", Home: dir + "/home", Scratch: dir + "/scratch", Read: []string{"docs/api"}, Box: &Box{}}
		for _, name := range []string{"work/docs/api", "home", "scratch", "private/docs/api"} {
			if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		j := &Jail{guard: &guard{}}
		root, err := plan(config, j.guard)
		if err != nil {
			t.Fatal(err)
		}
		if name := filepath.Join(config.Workspace, swapped); swapped != "" {
			if os.RemoveAll(name) != nil || os.Symlink(filepath.Join(dir, "private", swapped), name) != nil {
				t.Fatal("cannot make the link")
			}
		}
		err = j.launch(t.Context(), testenv.Program(t, "bwrap"), root, config, cgroup.Find().NewGroup())
		if j.Process != nil {
			_ = j.Close()
		}
		if refused := err != nil && strings.Contains(err.Error(), "changed while the sandbox was being built"); refused != (swapped != "") {
			t.Errorf("with %q swapped for a link: %v", swapped, err)
		}
	}
}
