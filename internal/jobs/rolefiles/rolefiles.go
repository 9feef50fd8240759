// Package rolefiles reads the roles files of an organisation and a repository from GitHub, and lays
// them over the operator's roles.
package rolefiles

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// organisationRepo holds the file that applies to all of an account's repositories.
const organisationRepo = ".github"

// Files are the two layers that live on GitHub. A layer that has no file is the zero File.
type Files struct {
	Organisation, Repository roles.File
}

// Read returns the layers as they are on the default branches. A file that cannot be read for a
// reason of its own gives [roles.Problems].
func Read(ctx context.Context, repo *github.Repo) (Files, error) {
	var files Files
	var group errgroup.Group
	group.Go(func() (err error) {
		files.Organisation, err = ReadOrganisation(ctx, repo)
		return err
	})
	group.Go(func() (err error) {
		files.Repository, err = ReadAt(ctx, repo, "")
		return err
	})
	err := group.Wait()
	return files, err
}

// ReadOrganisation returns the layer that lies beneath the repository's own.
func ReadOrganisation(ctx context.Context, repo *github.Repo) (roles.File, error) {
	if IsOrganisations(repo.Name) {
		return roles.File{}, nil
	}
	shared := repo.Sibling(organisationRepo, tokens.Permissions{tokens.Contents: tokens.Read})
	defer shared.Close(ctx)
	file, err := ReadShared(ctx, shared)
	if errors.Is(err, tokens.ErrNoRepository) {
		return roles.File{}, nil
	}
	return file, err
}

// IsOrganisations reports whether the repository with that name holds the organisation's layer.
func IsOrganisations(name string) bool { return strings.EqualFold(name, organisationRepo) }

// ReadShared returns the organisation's layer from the repository that holds it.
func ReadShared(ctx context.Context, shared *github.Repo) (roles.File, error) {
	return read(ctx, shared, "", shared.FullName()+"/")
}

// ReadAt returns the repository's own layer at a commit, or on the default branch if that is empty.
func ReadAt(ctx context.Context, repo *github.Repo, commit string) (roles.File, error) {
	return read(ctx, repo, commit, "")
}

func read(ctx context.Context, repo *github.Repo, commit, prefix string) (roles.File, error) {
	for _, path := range roles.FilePaths() {
		data, found, err := repo.File(ctx, path, commit)
		if errors.Is(err, github.ErrNotAFile) {
			return roles.File{Name: prefix + path}, roles.Problems{{
				File: prefix + path, Line: 1, Cause: github.ErrNotAFile.Error(), Suggestion: "replace it with a small YAML file",
			}}
		}
		if err != nil {
			return roles.File{Name: prefix + path}, err
		}
		if found {
			return roles.File{Name: prefix + path, Data: data, Shared: IsOrganisations(repo.Name)}, nil
		}
	}
	return roles.File{}, nil
}

// Over returns the operator's roles with the files laid over them. The error is [roles.Problems].
func (f Files) Over(set *roles.Set) (*roles.Set, error) {
	for _, file := range []roles.File{f.Organisation, f.Repository} {
		if file.Name == "" {
			continue
		}
		var err error
		if set, err = set.Apply(file); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// Load returns the roles that apply to a repository now.
func Load(ctx context.Context, repo *github.Repo, operator *roles.Set) (*roles.Set, error) {
	files, err := Read(ctx, repo)
	if err != nil {
		return nil, err
	}
	return files.Over(operator)
}

// LoadAt is Load for a commit, or the default branch if that is empty, when the organisation's layer is at hand.
func LoadAt(ctx context.Context, repo *github.Repo, commit string, shared roles.File, operator *roles.Set) (_ *roles.Set, err error) {
	files := Files{Organisation: shared}
	if !IsOrganisations(repo.Name) {
		if files.Repository, err = ReadAt(ctx, repo, commit); err != nil {
			return nil, err
		}
	}
	return files.Over(operator)
}
