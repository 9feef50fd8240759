package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/roles"
)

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

// siblingAt returns the name of the repository at a URL, if that belongs to the session's own account.
func (c scope) siblingAt(url string) (name string, own bool) {
	account := c.worker.Settings.GitHubURL + "/" + c.repo.Owner + "/"
	name, own = strings.CutPrefix(strings.ToLower(url), strings.ToLower(account))
	return strings.TrimSuffix(name, ".git"), own && !strings.Contains(name, "/")
}
