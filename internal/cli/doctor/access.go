package doctor

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// maxAccessTrials is how many installations are tried at once.
const maxAccessTrials = 8

// checkAccess does in each installation what a session does first. GitHub can accept the App itself and
// still refuse its tokens, as under an organisation's IP allow list.
func checkAccess(ctx context.Context, client *github.Client, installations []*github.Installation) []Finding {
	findings := make([]Finding, len(installations))
	var trials errgroup.Group
	trials.SetLimit(maxAccessTrials)
	for i, in := range installations {
		trials.Go(func() error {
			findings[i] = tryAccess(ctx, client, in)
			return nil
		})
	}
	_ = trials.Wait()
	return findings
}

func tryAccess(ctx context.Context, client *github.Client, in *github.Installation) Finding {
	const check, allowList = "access", "if the account has an IP allow list, add this machine's address to it"
	owner := in.Account.Login
	repo, err := client.SampleRepo(ctx, in, tokens.Permissions{tokens.Contents: tokens.Read})
	if errors.Is(err, tokens.ErrNoRepository) {
		return warn(check, "the installation on %s has no repository", owner).fix("choose some at %s", in.URL)
	}
	if err == nil {
		defer repo.Close(ctx)
		_, err = repo.Current(ctx)
	}
	if err != nil {
		return fail(check, "a token for %s cannot be made or used: %s", owner, record.Explain(err)).fix("%s; otherwise see %s", allowList, in.URL)
	}
	scratch, err := workspace.NewScratch(ctx)
	if err == nil {
		defer scratch.Close()
		err = scratch.Reach(ctx, repo.Remote())
	}
	if err != nil {
		return fail(check, "git cannot read %s: %v", repo.FullName(), err).
			fix("let git reach %s: a proxy goes in HTTPS_PROXY, and a private CA in ca_file; %s", repo.URL, allowList)
	}
	return good(check, "a new token reads %s through the API and git", repo.FullName())
}
