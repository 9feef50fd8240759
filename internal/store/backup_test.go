package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A directory stands for a file on exFAT: the kernel refuses to link either, with the same error.
func TestBackupNeedsNoHardLinkAndReplacesNothing(t *testing.T) {
	t.Parallel()
	draft, taken, free := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup")
	must(t, os.WriteFile(filepath.Join(draft, "content"), nil, 0o600))
	if err := moveToNew(draft, taken); !strings.Contains(fmt.Sprint(err), "name a new file") {
		t.Errorf("a name that is taken gave %v", err)
	}
	must(t, moveToNew(draft, free))
	_, err := os.Stat(filepath.Join(free, "content"))
	must(t, err)
}
