package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// Source is a copy of a repository from which files are copied, and which no sandbox ever sees.
type Source struct {
	mirror *Mirror
	remote Remote
}

// OpenSource returns the copy of a remote under dir. What was fetched with a token is kept apart, so
// a caller without one cannot read it. Each copy is a directory, whose time says when it was last opened.
func OpenSource(ctx context.Context, dir string, remote Remote) (*Source, error) {
	name := fmt.Sprintf("%.16x", sha256.Sum256([]byte(remote.URL)))
	if remote.Token != nil {
		name += "-private"
	}
	mirror, err := openMirror(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	return &Source{mirror: mirror, remote: remote}, os.Chtimes(string(mirror.repo), time.Time{}, time.Now())
}

// Resolve fetches a branch, a tag, a whole commit id or, if ref is empty, the default branch, and
// returns its commit. If the remote is unavailable it returns what ref last stood for, as stale.
func (s *Source) Resolve(ctx context.Context, ref string) (commit string, stale bool, err error) {
	switch {
	case objectID.MatchString(ref):
		return ref, false, s.mirror.FetchCommit(ctx, s.remote, ref)
	case ref == "":
		ref = "HEAD"
	case badBranch.MatchString(ref):
		return "", false, fmt.Errorf("%q is not the name of a branch or a tag", ref)
	}
	commit, err = s.mirror.fetcher().fetch(ctx, s.remote, ref, fetchOptions{})
	if errors.Is(err, ErrUnavailable) {
		if last, unknown := s.mirror.repo.output(ctx, "rev-parse", "--verify", "--quiet", fetchedRef(ref)+"^{commit}"); unknown == nil {
			return last, true, nil
		}
	}
	return commit, false, err
}

// Files lists the paths under dir, or in all of a commit if that is empty, from the repository's root.
func (s *Source) Files(ctx context.Context, commit, dir string) ([]string, error) {
	out, err := s.mirror.repo.output(ctx, "--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", "./"+dir)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Archive writes directories of a commit to w as a tar file.
func (s *Source) Archive(ctx context.Context, commit string, dirs []string, w io.Writer) error {
	cmd := s.mirror.repo.git(ctx, append([]string{"--literal-pathspecs", "archive", "--format=tar", commit, "--"}, dirs...)...)
	cmd.Stdout = w
	_, _, err := run(ctx, cmd)
	return err
}
