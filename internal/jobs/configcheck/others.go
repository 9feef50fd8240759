package configcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// othersTime bounds the reading of the other repositories, so that the job still has time to write its check.
const othersTime = 10 * time.Minute

// compareOthers adds to result what a change to the organisation's file does to its other repositories.
func (c Checker) compareOthers(ctx context.Context, shared edit, result *change) error {
	account := c.Repo.Account()
	defer account.Close(ctx)
	members, err := account.Members(ctx)
	if err != nil {
		return err
	}
	public := !slices.ContainsFunc(members, func(m github.Member) bool { return m.ID == c.Repo.ID && m.Private })
	members = slices.DeleteFunc(members, func(m github.Member) bool { return m.ID == c.Repo.ID || c.For(m.FullName()).Repository.Unenrolled })
	shared = edit{shared.before.seenFrom(c.Repo), shared.after.seenFrom(c.Repo)}

	reading, stop := context.WithTimeoutCause(ctx, othersTime, errors.New("there was no time left to read it"))
	defer stop()
	effects := make([]report.Effect, len(members))
	var group errgroup.Group
	group.SetLimit(github.AccountReaders)
	for i, member := range members {
		group.Go(func() error {
			own, err := Checker{Repo: member.Repo}.read(reading, "")
			if err != nil {
				effects[i] = report.Effect{Kind: report.Unread, Detail: whyUnread(cmp.Or(context.Cause(reading), err))}
			} else {
				effects[i] = effectOn(c.For(member.FullName()).Roles, shared, own)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}

	result.Others.Compared = len(members)
	for i, effect := range effects {
		if effect.Kind == 0 {
			continue
		}
		effect.Repo = members[i].FullName()
		result.elsewhere = fmt.Appendln(result.elsewhere, effect)
		if effect.Kind != report.Breaks {
			result.relation = roles.Wider
		}
		if public && members[i].Private {
			zerolog.Ctx(ctx).Info().Str("other", effect.Repo).Str("effect", effect.Detail).Msg("the change bears on a private repository")
			effect = report.Effect{Kind: effect.Kind}
		}
		result.Others.Effects = append(result.Others.Effects, effect)
	}
	return nil
}

// whyUnread leaves out when a limit ends, which would make the same change look like another each time.
func whyUnread(err error) string {
	if github.RateLimited(err) {
		return "the rest of GitHub's rate limit is kept for sessions; re-run this check in an hour"
	}
	return record.Explain(err)
}

// seenFrom names the organisation's file as its other repositories know it.
func (v version) seenFrom(shared *github.Repo) version {
	if v.Name != "" {
		v.Name = shared.FullName() + "/" + v.Name
	}
	return v
}

// effectOn judges a change to the organisation's file in a repository with a file of its own, which may
// be absent. It returns the zero Effect if the change breaks and widens nothing.
func effectOn(operator *roles.Set, shared edit, own version) report.Effect {
	resolve := func(organisation version) (*roles.Set, roles.Problems) {
		set, problems := organisation.over(operator)
		if set == nil {
			return nil, problems
		}
		return own.over(set)
	}
	before, _ := resolve(shared.before)
	after, problems := resolve(shared.after)
	switch {
	case after == nil && before == nil:
		return report.Effect{}
	case after == nil:
		return report.Effect{Kind: report.Breaks, Detail: problems[0].String()}
	case before == nil: // The change mends it, so whatever the files add is new.
		before = operator
	default:
		for _, forbidden := range after.Forbidden() {
			if _, ran := before.Get(forbidden.Role.Name); ran {
				return report.Effect{Kind: report.Breaks, Detail: forbidden.Reason()}
			}
		}
	}
	diffs, relation := roles.Diff(before, after)
	if relation != roles.Wider {
		return report.Effect{}
	}
	return report.Effect{Kind: report.Widens, Detail: describeWider(diffs)}
}

func describeWider(diffs []roles.RoleDiff) string {
	var parts []string
	for _, d := range diffs {
		var wider []string
		for _, c := range d.Changes {
			// Every key of a new role is wider. Its prompt would crowd out those that grant something.
			if c.Relation == roles.Wider && (!d.Added || c.Key != "prompt" && c.Key != "instructions") {
				wider = append(wider, fmt.Sprintf("%s = %s", c.Key, cmp.Or(c.After, "nothing")))
			}
		}
		if d.Added {
			d.Role = "the new role " + d.Role
		}
		if wider != nil {
			parts = append(parts, d.Role+": "+strings.Join(wider, "; "))
		}
	}
	return strings.Join(parts, ". ")
}
