package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
)

// Scratch is a temporary mirror in which the doctor makes commits of its own. The caller must Close it.
type Scratch struct {
	*Mirror
	dir string
}

// NewScratch returns an empty one.
func NewScratch(ctx context.Context) (*Scratch, error) {
	dir, err := os.MkdirTemp("", "paddock-doctor-")
	if err != nil {
		return nil, err
	}
	mirror, err := openMirror(ctx, dir, "scratch")
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &Scratch{mirror, dir}, nil
}

// Close removes it.
func (s *Scratch) Close() error { return os.RemoveAll(s.dir) }

// Reach has git ask the remote for its head. It fetches nothing.
func (s *Scratch) Reach(ctx context.Context, remote Remote) error {
	return remote.read(ctx, s.repo, "ls-remote", "--", remote.URL, "HEAD")
}

// File is a change to one path, which needs no quoting. With no Mode, it deletes the path.
type File struct {
	Path, Mode string
	Content    []byte
}

// Commit makes a commit on top of parent, as the committer "Name <address>".
func (s *Scratch) Commit(ctx context.Context, parent, committer, message string, files []File) (string, error) {
	const ref = "refs/scratch"
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit %s\ncommitter %s now\ndata %d\n%s\nfrom %s\n", ref, committer, len(message), message, parent)
	for _, f := range files {
		if f.Mode == "" {
			fmt.Fprintf(&stream, "D %s\n", f.Path)
		} else {
			fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", f.Mode, f.Path, len(f.Content), f.Content)
		}
	}
	if _, err := s.repo.feed(ctx, stream.String(), "fast-import", "--quiet", "--force", "--date-format=now"); err != nil {
		return "", err
	}
	return s.repo.output(ctx, "rev-parse", "--verify", ref)
}

// Tree returns the id of a commit's tree.
func (s *Scratch) Tree(ctx context.Context, commit string) (string, error) {
	return s.repo.treeOf(ctx, commit)
}

// Push moves a branch forward to a commit or, if that is empty, deletes the branch. A rejection is a [RefusedError].
func (s *Scratch) Push(ctx context.Context, remote Remote, commit, branch string) error {
	stdout, stderr, err := remote.runGit(ctx, s.repo, "push", "--porcelain", "--", remote.URL, commit+":refs/heads/"+branch)
	if match := rejection.FindStringSubmatch(stdout); err != nil && match != nil {
		return &RefusedError{Message: match[1] + "\n" + stderr}
	}
	return err
}
