package session

import (
	"context"
	"errors"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/runner"
)

// readBuild learns how to build the role's image, if it has one to build. The definition comes from
// the default branch, whatever the session works on, and is kept for the sandbox that bundles the work.
func (s *session) readBuild(ctx context.Context) error {
	path := runner.DefinitionPath(s.Role)
	if path == "" {
		return nil
	}
	data, found, err := s.repo.File(ctx, path, "")
	switch {
	case errors.Is(err, hub.ErrNotAFile):
		return hopelessError{err}
	case err != nil:
		return err
	case !found:
		return hopeless("the role's sandbox.build needs %s on the default branch; add it there, or set sandbox.image", path)
	}
	if s.Run.Build, err = s.runner.ParseBuild(s.Role, data); err != nil {
		return hopelessError{err}
	}
	return nil
}
