package purge_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/purge"
	"github.com/paddock-app/paddock/internal/testenv"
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
