package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// grantedRole returns the role as a session gets it: with an admin's grant, unable to push if its work
// needs approval, and with nothing to write with if the code is a fork's.
func grantedRole(request record.Request, checkout record.Checkout, ceiling roles.Ceiling) (role roles.Role, err error) {
	role = request.Role
	if grant := request.Grant; grant.By != "" {
		if role, err = ceiling.Grant(role, grant.Hosts, grant.By); err != nil {
			return role, record.As(record.Permanent, err)
		}
	}
	role.Permissions, role.ReadRepos = maps.Clone(role.Permissions), siblings(request.Repo, role.ReadRepos)
	if role.Publish == roles.OnApproval || checkout.Fork {
		role.Permissions = record.WithoutPush(role.Permissions)
	}
	if !checkout.Fork {
		return role, nil
	}
	layout, err := role.Sandbox.Spec().Layout()
	if err != nil {
		return role, record.As(record.Permanent, err)
	}
	if !layout.Confined || !layout.Placeholders {
		return role, record.Errorf(record.Permanent, "the pull request comes from a fork, and this role would run its code beside real credentials; "+
			"use a role whose sandbox holds only placeholders")
	}
	for name := range role.Permissions {
		role.Permissions[name] = tokens.Read
	}
	role.ReadRepos = nil
	return role, nil
}

// siblings returns the other repositories of the same account. A token is asked for by a name without
// its owner, so another account's repository would be taken for this one's.
func siblings(own webhook.Repo, repos []string) []string {
	return slices.DeleteFunc(slices.Clone(repos), func(repo string) bool {
		owner, _, _ := strings.Cut(repo, "/")
		return !strings.EqualFold(owner, own.Owner) || strings.EqualFold(repo, own.FullName())
	})
}
