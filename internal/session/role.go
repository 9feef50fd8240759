package session

import (
	"context"
	"errors"

	"github.com/paddock-app/paddock/internal/layers"
	"github.com/paddock-app/paddock/roles"
)

const notServed = "Paddock no longer serves this repository"

// refreshRole gives a session that has waited its role as it stands now. Whatever the operator or
// the repository has taken away meanwhile must not come back through the queue.
func (s *session) refreshRole(ctx context.Context) error {
	if !s.config.Serves(s.Repo.Owner) {
		return cancelledError{notServed}
	}
	if !s.Waited() {
		return nil
	}
	set, err := layers.Load(ctx, s.repo, s.config.Roles)
	if _, broken := errors.AsType[roles.Problems](err); broken {
		return hopelessError{err}
	}
	if err != nil {
		return err
	}
	role, found := set.Get(s.Role.Name)
	if !found {
		return cancelledError{"the role has been removed or disabled"}
	}
	taken := s.Role.Sandbox.Mode
	if err := s.Recast(ctx, role); err != nil || role.Sandbox.Mode == taken {
		return err
	}
	return waitError{reason: "the role has another mode now, which may be for another worker"}
}
