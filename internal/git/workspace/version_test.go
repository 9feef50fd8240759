package workspace_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

func TestRequireGit(t *testing.T) {
	t.Parallel()
	for version, enough := range map[string]bool{
		"git version 2.31.0": true, "git version 2.39.5 (Apple Git-154)": true, "git version 2.100.0": true, "git version 3.0.0-rc1": true,
		"git version 2.30.2": false, "git version 2.9.5": false, "git version 1.99.0": false, "not git": false,
	} {
		if err := workspace.RequireGit(version, workspace.LeastGit); (err == nil) != enough {
			t.Errorf("%s: got %v", version, err)
		}
	}
}

// wrapGit puts a git on PATH that runs a line of shell, and then the real one.
func wrapGit(t *testing.T, line string) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/git", fmt.Appendf(nil, "#!/bin/sh\n%s\nexec %s \"$@\"\n", line, testenv.Program(t, "git")), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestWorkIsCollectedWhereGitDefaultsToSHA256(t *testing.T) {
	w := newWorld(t, "")
	wrapGit(t, "export GIT_DEFAULT_HASH=sha256")
	w.mirror = w.openMirror(2)
	c := w.clone()
	w.sh(c.Dir, "put new")
	if files := w.work(c).Files; len(files) != 1 || files[0].Path != "new" {
		t.Errorf("the work is %v", files)
	}
}

func TestOldGitIsRefusedByName(t *testing.T) {
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put new")
	wrapGit(t, `case "$*" in *--version) echo git version 2.30.2; exit; esac`)
	if _, err := workspace.OpenMirror(t.Context(), w.mirrors, 2); !strings.Contains(fmt.Sprint(err), "is not git 2.31 or later") {
		t.Errorf("on the host: %v", err)
	}
	if _, _, err := w.collectWith(c, runOnHost); !strings.Contains(fmt.Sprint(err), "install git 2.31 or later there") {
		t.Errorf("in the sandbox: %v", err)
	}
}
