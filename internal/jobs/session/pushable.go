package session

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// checkPushable returns a permanent error if no work could ever be published from the checkout, so that
// no agent is paid to make any.
func checkPushable(ctx context.Context, repo *github.Repo, checkout record.Checkout) error {
	for _, name := range []string{checkout.Branch, checkout.Base} {
		if err := workspace.ValidateBranch(name); err != nil {
			return cannotPush("%v; rename the branch, or the role after which it is named", err)
		}
	}
	needed := tokens.Permissions{tokens.Contents: tokens.Write}
	if checkout.Pull == 0 {
		needed[tokens.PullRequests] = tokens.Write
	}
	var archived, permitted, allowed error
	var checks sync.WaitGroup
	checks.Go(func() { archived = checkNotArchived(ctx, repo) })
	checks.Go(func() { permitted = repo.RequireInstalled(ctx, needed) })
	checks.Go(func() { allowed = checkBranch(ctx, repo, checkout) })
	checks.Wait()
	return cmp.Or(archived, permitted, allowed)
}

func cannotPush(format string, args ...any) error {
	return record.Errorf(record.Permanent, "the agent was not started, since its work could not be pushed: %s", fmt.Sprintf(format, args...))
}

func checkNotArchived(ctx context.Context, repo *github.Repo) error {
	archived, err := repo.Archived(ctx)
	if archived {
		return cannotPush("the repository is archived; unarchive it and try again")
	}
	return err
}

func checkBranch(ctx context.Context, repo *github.Repo, checkout record.Checkout) error {
	name := checkout.Branch
	branch, err := repo.Branches().Get(ctx, name)
	if err != nil {
		return err
	}
	exists := branch.Head != ""
	if !exists {
		if other, err := repo.Branches().InTheWay(ctx, name); err != nil {
			return err
		} else if other != "" {
			return cannotPush("git cannot have a branch %s beside the branch %s; rename or delete %[2]s", name, other)
		}
	}
	rules, err := repo.Rulesets().Rules(ctx, name)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		stops, remedy := rule.StopsPush(name, exists), "exclude paddock/** from the ruleset, or add the App to its bypass list"
		if rule.Type == "non_fast_forward" && checkout.Merged != "" {
			// After a squash or a rebase, new work does not descend from the branch that was merged.
			merged, err := repo.Branches().Contains(ctx, checkout.Start, checkout.Merged)
			if err != nil {
				return err
			}
			stops, remedy = !merged, "delete that branch, which has been merged"
		}
		if !stops {
			continue
		}
		if binds, err := repo.Rulesets().Binds(ctx, rule); err != nil {
			return err
		} else if binds {
			return cannotPush("%s forbids a push to %s; %s", rule, name, remedy)
		}
	}
	return nil
}
