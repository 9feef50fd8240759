package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/paddock-app/paddock/internal/git/lfs"
)

// Saved is work as [Mirror.Collect] and [Mirror.ArchiveLFS] wrote it.
type Saved struct{ Bundle, LFS io.Reader }

// restore moves a new clone's branch to the head of the work, before anything is checked out or run there.
func (s Saved) restore(ctx context.Context, repo repository, branch string) error {
	bundle := bufio.NewReader(s.Bundle)
	header, err := readBundleHeader(bundle)
	if err != nil {
		return err
	}
	index := repo.git(ctx, "index-pack", "--stdin", "--fix-thin")
	index.Stdin = bundle
	if _, _, err := run(ctx, index); err != nil {
		return err
	}
	if _, err := repo.output(ctx, "rev-list", "--quiet", "--objects", header.head, "--not", "--all"); err != nil {
		return fmt.Errorf("it builds on commits that the repository no longer has: %w", err)
	}
	if _, err := repo.output(ctx, "-c", "core.logAllRefUpdates=false", "update-ref", "refs/heads/"+branch, header.head); err != nil {
		return err
	}
	return lfs.Unpack(s.LFS, string(repo))
}

// Unlock removes the lock that git leaves in a clone if it is killed.
func (c Clone) Unlock() error {
	tree, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer tree.Close()
	return tree.RemoveAll(".git/index.lock")
}
