// Package rolefiles reads the roles files of an organisation and a repository from GitHub, and lays
// them over the operator's roles.
package rolefiles

import (
	"context"
	"errors"
	"fmt"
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
func Read(ctx context.Context, repo *github.Repo) (Files, error) { return Start(ctx, repo).Finish(ctx) }

// Reading is a [Read] that has begun with the organisation's layer, which takes longer since it needs a token of its own.
type Reading struct {
	repo         *github.Repo
	parts        errgroup.Group
	organisation roles.File
}

// Start begins a reading, which the caller must finish or abandon.
func Start(ctx context.Context, repo *github.Repo) *Reading {
	r := &Reading{repo: repo}
	r.parts.Go(func() (err error) {
		r.organisation, err = ReadOrganisation(ctx, repo)
		return err
	})
	return r
}

// Finish returns what [Read] does.
func (r *Reading) Finish(ctx context.Context) (Files, error) {
	var own roles.File
	r.parts.Go(func() (err error) {
		own, err = readAtOnce(ctx, r.repo, "")
		return err
	})
	err := r.parts.Wait()
	return Files{Organisation: r.organisation, Repository: own}, err
}

// Abandon waits for what has begun.
func (r *Reading) Abandon() { _ = r.parts.Wait() }

// ReadOrganisation returns the layer that lies beneath the repository's own.
func ReadOrganisation(ctx context.Context, repo *github.Repo) (roles.File, error) {
	if IsOrganisations(repo.Name) {
		return roles.File{}, nil
	}
	shared := repo.Sibling(organisationRepo, tokens.Permissions{tokens.Contents: tokens.Read})
	defer shared.CloseLater(ctx)
	// "No such file" is believed only once the new token has been seen to work.
	switch _, err := shared.Current(ctx); {
	case errors.Is(err, tokens.ErrNoRepository):
		return roles.File{}, nil
	case err != nil:
		return roles.File{}, fmt.Errorf("look up %s: %w", shared.FullName(), err)
	}
	return readAtOnce(ctx, shared, shared.FullName()+"/")
}

// readAtOnce asks the default branch for each name that the file may have, side by side.
func readAtOnce(ctx context.Context, repo *github.Repo, prefix string) (roles.File, error) {
	var others []github.Read
	for _, path := range roles.FilePaths()[1:] {
		others = append(others, func(ctx context.Context, r *github.Repo) { _, _, _ = r.Contents().File(ctx, path, "") })
	}
	snapshot, release := repo.Snapshot(ctx, others...)
	defer release()
	return read(ctx, snapshot, "", prefix)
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
		data, found, err := repo.Contents().File(ctx, path, commit)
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
