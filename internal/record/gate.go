package record

import (
	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// CI is what the session's branch would meet in the repository's CI. It is read before the turn, for
// whatever the agent may change, and again at the check, for what it did change.
type CI struct {
	// Read is false for a session that cannot push, and for one from before Paddock read workflows.
	Read      bool         `json:"read,omitempty"`
	Exposures ci.Exposures `json:"exposures,omitempty"`
	// Gated says that the check found something that the role does not accept, so the work needs approval.
	Gated bool `json:"gated,omitempty"`
}

// Gates reports whether the exposures keep a role's work from being pushed without approval.
func Gates(role roles.Role, exposures ci.Exposures) bool {
	return role.Publish == roles.UnlessCIHasSecrets && len(exposures.Unaccepted()) > 0
}

// MayNeedApproval reports whether the agent must be kept from pushing, since a person may have to see its work first.
func (s *Session) MayNeedApproval() bool {
	// Such an agent could push a workflow that gives it any secret.
	writesWorkflows := s.Role.Publish == roles.UnlessCIHasSecrets && s.Role.Permissions.Allows(tokens.Workflows, tokens.Write)
	return s.Role.Publish == roles.OnApproval || s.Run.Work.Stopped || writesWorkflows || Gates(s.Role, s.Run.CI.Exposures)
}

// NeedsCIRead reports whether the check must read the workflows again. It need not once a person has the say.
func (s *Session) NeedsCIRead() bool {
	return s.Role.Publish == roles.UnlessCIHasSecrets && !s.Run.CI.Gated && s.Outputs.ApprovedBy == "" && !s.Outputs.Forced
}

// WithholdsPull reports whether the branch has earlier work for which no pull request is opened, because that would start CI
// or the work was stopped.
func (s *Session) WithholdsPull() bool {
	return s.pushedEarlier() && s.Run.Checkout.Pull == 0 && (s.Run.Work.Stopped || Gates(s.Role, s.Run.CI.Exposures))
}

// CIForeseen is what was read before the turn. It takes pushing from the turn's token if the work may need approval.
type CIForeseen struct{ Exposures ci.Exposures }

func (r CIForeseen) apply(s *Session) {
	if s.Run.CI = (CI{Read: true, Exposures: r.Exposures}); s.MayNeedApproval() {
		s.Run.Token.Permissions = WithoutPush(s.Run.Token.Permissions)
	}
}

// CIChecked is what was read for the work itself, during [Check].
type CIChecked struct{ Exposures ci.Exposures }

func (r CIChecked) apply(s *Session) {
	s.Run.CI = CI{Read: true, Exposures: r.Exposures, Gated: Gates(s.Role, r.Exposures)}
}

// WithoutPush returns a copy of the permissions with which nothing can be pushed.
func WithoutPush(permissions tokens.Permissions) tokens.Permissions {
	rest := tokens.Permissions{}
	for name, level := range permissions {
		if name != tokens.Workflows { // GitHub has no read level for it.
			rest[name] = level
		}
	}
	rest[tokens.Contents] = tokens.Read
	return rest
}
