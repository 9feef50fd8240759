package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

const (
	// maxListed bounds each of a survey's lists.
	maxListed = 100
	// maxRead bounds the test files whose tests are compared one by one.
	maxRead = 1000
)

// files are those of one commit, read as a [workspace.Tree] reads them.
type files interface {
	Read(path string) ([]byte, error)
}

// Survey reads what a proposal does to the role's tests and to the files that define its commands. It runs nothing.
func Survey(ctx context.Context, role roles.Role, proposal *workspace.Proposal) (record.Survey, error) {
	alteredOnBranch, err := alteredSinceStart(ctx, role, proposal)
	if err != nil {
		return record.Survey{}, err
	}
	trees, err := proposal.Open(ctx)
	if err != nil {
		return record.Survey{}, err
	}
	defer trees.Close()
	return newChange(proposal.Paths, trees.Base, trees.Head).survey(role, alteredOnBranch)
}

// alteredSinceStart finds the tests that the branch had brought, and that this session removes or changes.
func alteredSinceStart(ctx context.Context, role roles.Role, proposal *workspace.Proposal) ([]record.TestFile, error) {
	since, err := proposal.SinceStart(ctx)
	if err != nil || len(since.Paths) == 0 {
		return nil, err
	}
	trees, err := since.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer trees.Close()
	c := newChange(since.Paths, trees.Base, trees.Head)
	altered := slices.DeleteFunc(c.testFiles(role), func(file record.TestFile) bool { return !file.Altered() })
	return altered, c.err()
}

func (c *change) survey(role roles.Role, alteredOnBranch []record.TestFile) (record.Survey, error) {
	tests := mergeTestFiles(c.testFiles(role), alteredOnBranch)
	found := record.Survey{TestFiles: first(tests), TestFileCount: len(tests), Definitions: first(c.definitions(role))}
	if len(role.Verify) == 0 {
		found.Suggested = usualCommand(&c.head)
	}
	return found, c.err()
}

func first[T any](values []T) []T { return values[:min(len(values), maxListed)] }

// change is the paths at which two versions differ.
type change struct {
	paths      []string
	base, head version
}

func newChange(paths []string, base, head files) *change {
	return &change{paths: paths, base: version{files: base}, head: version{files: head}}
}

func (c *change) err() error { return cmp.Or(c.base.err, c.head.err) }

// version reads one commit's files, and keeps the first error.
type version struct {
	files files
	err   error
}

// read gives no text for what exists and is no ordinary file, or is too large.
func (v *version) read(path string) (text string, exists bool) {
	content, err := v.files.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", false
	case err != nil && !errors.Is(err, fs.ErrInvalid):
		v.err = cmp.Or(v.err, err)
	}
	return string(content), true
}

func (v *version) text(path string) string {
	text, _ := v.read(path)
	return text
}

func (v *version) has(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, exists := v.read(path)
		return exists
	})
}
