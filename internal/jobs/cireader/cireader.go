// Package cireader gathers the files and the facts from which package ci works out what a branch would meet.
package cireader

import (
	"context"
	"fmt"
	"sync"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// Read returns what a push of the candidate to a session's branch would meet. The repository's own files
// come from the mirror, and nothing is written to GitHub.
func Read(ctx context.Context, repo *github.Repo, s *record.Session, candidate workspace.Candidate) (ci.Exposures, error) {
	checkout := s.Run.Checkout
	site, err := OpenSite(ctx, repo)
	if err != nil {
		return nil, err
	}
	push := site.push(ctx, s.Role, checkout.Branch, checkout.Base)
	other := push.DefaultBranch
	if other == checkout.Base {
		other = ""
	}
	trees, err := candidate.Open(ctx, repo.Remote(), other)
	if err != nil {
		return nil, fmt.Errorf("read the workflows: %w", err)
	}
	defer trees.Close()
	push.HeadFiles, push.BaseFiles, push.DefaultFiles = trees.Head, trees.Base, trees.Other
	switch checkout.Pull {
	case 0:
	case s.Subject.Number:
		push.Author = s.Subject.Author
	default:
		push.Author = ""
	}
	var known bool
	changed := sync.OnceValues(func() (paths []string, err error) {
		paths, known, err = candidate.Changed(ctx, repo.Remote(), checkout.Branch)
		return paths, err
	})
	push.Changed = func() ([]string, bool, error) {
		paths, err := changed()
		return paths, known, err
	}
	exposures, err := ci.Read(push, s.Role.AcceptCI)
	if err != nil {
		return nil, fmt.Errorf("read the workflows: %w", err)
	}
	return exposures, nil
}

// Site is a repository on GitHub, and what has been read of it. It is not safe for concurrent use.
type Site struct {
	repo    *github.Repo
	setting github.ActionsSetting
	bot     string

	files map[fileKey]answer[[]byte]
	dirs  map[string]answer[[]string]
	token *answer[ci.Access]
}

type answer[T any] struct {
	value T
	err   error
}

// OpenSite looks a repository up. Its token must be able to read contents.
func OpenSite(ctx context.Context, repo *github.Repo) (*Site, error) {
	setting, err := repo.Actions().Setting(ctx)
	if err != nil {
		return nil, err
	}
	bot, err := repo.People().BotLogin(ctx)
	return &Site{repo: repo, setting: setting, bot: bot, files: map[fileKey]answer[[]byte]{}, dirs: map[string]answer[[]string]{}}, err
}

// Forecast returns what a role's branch for an issue would meet, whichever files it changed. It needs no
// mirror, and makes a request for each file instead.
func (s *Site) Forecast(ctx context.Context, role roles.Role) (ci.Exposures, error) {
	push := s.push(ctx, role, issueBranch(role), s.setting.DefaultBranch)
	files := &apiTree{ctx: ctx, site: s, repo: s.repo.FullName()}
	push.HeadFiles, push.BaseFiles, push.DefaultFiles = files, files, files
	return ci.Read(push, role.AcceptCI)
}

// ForecastCheckout is [Site.Forecast] for the files in a directory, with nothing asked of GitHub. The
// repository's name may be empty.
func ForecastCheckout(dir, repo string, role roles.Role) (ci.Exposures, error) {
	files, err := openDir(dir)
	if err != nil {
		return nil, err
	}
	defer files.root.Close()
	return ci.Read(ci.Push{Repo: repo, Branch: issueBranch(role), HeadFiles: files, BaseFiles: files, DefaultFiles: files}, role.AcceptCI)
}

func issueBranch(role roles.Role) string {
	var s record.Session
	s.Role, s.Subject.Number = role, 1
	return s.OwnBranch()
}

// push describes a push that opens a pull request, but for its files.
func (s *Site) push(ctx context.Context, role roles.Role, branch, base string) ci.Push {
	if role.Permissions.Allows(tokens.PullRequests, tokens.Write) {
		base = "" // The agent may open a pull request of its own, into any branch.
	}
	return ci.Push{
		Repo: s.repo.FullName(), Branch: branch, Base: base, DefaultBranch: s.setting.DefaultBranch, Actor: s.bot, Author: s.bot,
		EditsWorkflows: role.Permissions.Allows(tokens.Workflows, tokens.Write), NoHostedRunners: s.setting.EnterpriseServer,
		DefaultToken: func() (ci.Access, error) { return s.defaultToken(ctx) },
		Remote:       func(repo, ref string) ci.Tree { return &apiTree{ctx: ctx, site: s, repo: repo, ref: ref} },
	}
}

func (s *Site) defaultToken(ctx context.Context) (ci.Access, error) {
	if s.token == nil {
		level, err := s.repo.Actions().DefaultWorkflowAccess(ctx)
		if unanswered(ctx, err) {
			level, err = "", nil
		}
		s.token = &answer[ci.Access]{map[tokens.Level]ci.Access{tokens.Read: ci.ReadAccess, tokens.Write: ci.WriteAccess}[level], err}
	}
	return s.token.value, s.token.err
}
