package record

import (
	"testing"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

func TestTheTokenCannotPushWorkThatMayNeedApproval(t *testing.T) {
	const pushes, reads = "contents: write", "contents: read"
	secret, accepted := ci.Exposures{{Name: "KEY"}}, ci.Exposures{{Name: "KEY", Accepted: true}}
	for name, c := range map[string]struct {
		publish   roles.Publish
		exposures ci.Exposures
		workflows bool
		want      string
	}{
		"nothing to meet":                {publish: roles.UnlessCIHasSecrets, want: pushes},
		"a secret":                       {publish: roles.UnlessCIHasSecrets, exposures: secret, want: reads},
		"an accepted secret":             {publish: roles.UnlessCIHasSecrets, exposures: accepted, want: pushes},
		"an agent that writes workflows": {publish: roles.UnlessCIHasSecrets, workflows: true, want: reads},
		"automatic":                      {publish: roles.Automatic, exposures: secret, workflows: true, want: pushes + ", workflows: write"},
		"as the first release stored it": {exposures: secret, want: pushes},
		"on approval":                    {publish: roles.OnApproval, exposures: accepted, want: reads},
	} {
		var s Session
		s.Role = roles.Role{Publish: c.publish, Permissions: tokens.Permissions{tokens.Contents: tokens.Write}}
		if c.workflows {
			s.Role.Permissions[tokens.Workflows] = tokens.Write
		}
		Apply(&s, Preparing{Permissions: s.Role.Permissions})
		Apply(&s, CIForeseen{c.exposures})
		if got := s.Run.Token.Permissions.String(); got != c.want || !s.MayPush() {
			t.Errorf("%s: the token has %q, want %q; the role has %s", name, got, c.want, s.Role.Permissions)
		}
	}
}
