package sandbox_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

func TestOverlayActsLikeACopyAndLeavesItsLowerDirectoryAlone(t *testing.T) {
	testenv.Bubblewrap(t)
	if err := sandbox.HasOverlay(t.Context()); err != nil {
		t.Skip(err)
	}
	testenv.Unprivileged(t, testOverlay)
}

func testOverlay(t *testing.T) {
	dir := testenv.ShortDir(t)
	t.Cleanup(func() { _ = purge.Tree(dir) })
	onHost := func(script string) string {
		out, err := exec.CommandContext(t.Context(), "sh", "-ec", "cd "+dir+"; "+script).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if err := sandbox.TryOverlay(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	const listing = "find lower -type f | sort | xargs cat"
	before := onHost(`mkdir -p work lower/a/locked lower/b lower/c/d; echo 1 >lower/a/locked/f; echo 2 >lower/b/f; echo 3 >lower/c/d/f
		chmod 555 lower/a/locked; ` + listing)

	// The second sandbox sees what the first left. Perl's rename, unlike mv, does not fall back to copying.
	const rename = `rename() { perl -e 'rename shift, shift or die $!' "$@"; }; `
	for _, script := range []string{
		`rename a/ moved; (cd c; rename d "$PWD/../e"); echo 4 >>b/f; rename b moved && exit 1; mkdir a`,
		`test "$(cat moved/locked/f b/f e/f | xargs)" = "1 2 4 3"; test "$(ls -A . a c | xargs)" = ".: a b c e moved a: c:"; test ! -w moved/locked`,
	} {
		spec := sandbox.Spec{
			Mode: sandbox.Claude, Throwaway: true, Scratch: testenv.ShortDir(t), Hidden: []string{dir}, Env: []string{"PATH=/usr/bin:/bin"},
			Workspace: filepath.Join(dir, "work"), WorkspaceAt: filepath.Join(dir, "common"), Lower: filepath.Join(dir, "lower"),
		}
		box, err := sandbox.Open(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		exit, err := box.Run(t.Context(), sandbox.Cmd{Args: []string{"sh", "-exc", rename + `test "$PWD" = "$0"; test ! -e ../lower; ` + script, spec.WorkspaceAt}, Stderr: &said})
		if err = errors.Join(err, box.Close()); err != nil || exit.Code != 0 {
			t.Fatalf("exit status %d, %v:\n%s", exit.Code, err, said.String())
		}
		spec.Filesystem.Deny = []string{"b"}
		if _, err := sandbox.Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "cannot lay") {
			t.Errorf("an overlay with a denied path: got %v", err)
		}
	}
	if after := onHost(listing); after != before {
		t.Errorf("the lower directory has %q, and had %q", after, before)
	}
}
