package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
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

// readOnlyRole returns the role as the agent had it, with a token that can do nothing but fetch.
func readOnlyRole(s *record.Session, ceiling roles.Ceiling) (roles.Role, error) {
	role, err := grantedRole(s.Request, s.Run.Checkout, ceiling)
	role.Permissions = tokens.Permissions{tokens.Contents: tokens.Read}
	role.ReadRepos = slices.DeleteFunc(role.ReadRepos, func(repo string) bool { return slices.Contains(s.Run.Token.Withheld, repo) })
	return role, err
}

// withholdPrivate takes out of a public repository's role the private repositories that it would fetch
// with a token, and returns their names. Whatever a session reads, it can publish.
func (p preparer) withholdPrivate(ctx context.Context, role *roles.Role) (withheld []string, _ error) {
	skillSource := func(skill roles.Skill) string {
		if name, own := p.siblingAt(skill.URL); own {
			return p.repo.Owner + "/" + name
		}
		return ""
	}
	wanted := slices.Clone(role.ReadRepos)
	for _, skill := range role.Skills {
		wanted = append(wanted, skillSource(skill))
	}
	wanted = slices.DeleteFunc(wanted, func(repo string) bool { return repo == "" || p.settings.MayReadPrivate(repo) })
	if len(wanted) == 0 {
		return nil, nil
	}
	switch public, err := p.repo.IsPublic(ctx); {
	case err != nil:
		return nil, fmt.Errorf("look up the repository: %w", err)
	case !public:
		return nil, nil
	}
	for _, repo := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		_, name, _ := strings.Cut(repo, "/")
		switch public, err := p.repo.SiblingIsPublic(ctx, name); {
		case err != nil:
			return nil, fmt.Errorf("look up %s: %w", repo, err)
		case !public:
			withheld = append(withheld, repo)
		}
	}
	role.ReadRepos = slices.DeleteFunc(slices.Clone(role.ReadRepos), func(repo string) bool { return slices.Contains(withheld, repo) })
	role.Skills = slices.DeleteFunc(slices.Clone(role.Skills), func(skill roles.Skill) bool { return slices.Contains(withheld, skillSource(skill)) })
	return withheld, nil
}

// currentRole returns a role as it resolves now. The error has the class [record.Cancelled] if it is gone or forbidden.
func (p preparer) currentRole(ctx context.Context, name string) (roles.Role, error) {
	set, err := rolefiles.Load(ctx, p.repo, p.settings.Roles)
	if _, broken := errors.AsType[roles.Problems](err); broken {
		return roles.Role{}, record.As(record.Permanent, err)
	} else if err != nil {
		return roles.Role{}, err
	}
	if forbidden, found := set.Forbids(name); found {
		return roles.Role{}, record.Errorf(record.Cancelled, "%s", forbidden.Reason())
	}
	role, found := set.Get(name)
	if !found {
		return role, record.Errorf(record.Cancelled, "the role has been removed or disabled")
	}
	return role, nil
}
