package dispatch

import (
	"context"
	"strings"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/webhook"
)

// permission is what a sender may do.
type permission struct {
	// refusal says why the sender may not start a session. It is empty if they may.
	refusal string
	self    bool
	admin   bool
}

// senders knows who may start sessions in a repository.
type senders struct {
	repo     *github.Repo
	settings RepoSettings
}

// authorise is the one check of a sender, for labels, comments, events and buttons alike. A label
// proves nothing: triagers can apply one, and so can an issue template.
func (s senders) authorise(ctx context.Context, sender webhook.Account) (permission, error) {
	if sender.Bot {
		own, err := s.repo.People().BotLogin(ctx)
		switch {
		case err != nil:
			return permission{}, err
		case strings.EqualFold(sender.Login, own):
			return permission{refusal: "Paddock's own actions start nothing", self: true}, nil
		case !s.settings.AllowsBot(sender.Login):
			return permission{refusal: "the bot " + sender.Login + " is not in the operator's github.bots"}, nil
		}
		return s.applyRules(sender, permission{}), nil
	}
	level, err := s.repo.People().Level(ctx, sender.Login)
	switch {
	case err != nil:
		return permission{}, err
	case level != "admin" && level != "write":
		return permission{refusal: sender.Login + " does not have write access to this repository"}, nil
	}
	return s.applyRules(sender, permission{admin: level == "admin"}), nil
}

// applyRules applies the operator's rules for the repository to a sender who has passed the general check.
func (s senders) applyRules(sender webhook.Account, p permission) permission {
	switch rules := s.settings.Rules; {
	case !rules.AllowsSender(sender.Login):
		p.refusal = sender.Login + " is not among the senders that the operator allows in this repository"
	case rules.AdminsOnly && !p.admin && !sender.Bot:
		p.refusal = "the operator lets only admins start sessions in this repository, and " + sender.Login + " is not one"
	}
	return p
}
