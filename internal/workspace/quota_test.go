package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock-app/paddock/internal/workspace"
)

func TestQuota(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(outside, make([]byte, 2<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		grow func(dir string) error
		want string
	}{
		"a link to a large file": {grow: func(dir string) error { return os.Symlink(outside, dir+"/link") }},
		"a large file": {
			grow: func(dir string) error { return os.Link(outside, dir+"/large") },
			want: "the workspace is past its limit of 1MiB",
		},
		"many files": {
			grow: func(dir string) (err error) {
				for i := range 10 {
					err = errors.Join(err, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), nil, 0o600))
				}
				return err
			},
			want: "the workspace is past its limit of 10 files",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				ctx, stop := workspace.Quota{Bytes: 1 << 20, Files: 10, Interval: time.Second}.Watch(t.Context(), dir)
				defer stop()
				time.Sleep(2500 * time.Millisecond)
				if err := errors.Join(ctx.Err(), test.grow(dir)); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				var got string
				if err := context.Cause(ctx); errors.Is(err, workspace.ErrOverQuota) {
					got = err.Error()
				}
				if got != test.want {
					t.Errorf("got %q, want %q", got, test.want)
				}
			})
		})
	}
}
