package dispatch

import (
	"context"
	"strings"

	"github.com/paddock-app/paddock/webhook"
)

// standing is what a sender may do.
type standing struct {
	// refusal says why the sender may not start a session. It is empty if they may.
	refusal string
	self    bool
	admin   bool
}

// authorise is the one check of a sender, for labels, comments, events and buttons alike. A label
// proves nothing: triagers can apply one, and so can an issue template.
func (v *visit) authorise(ctx context.Context, sender webhook.Account) (standing, error) {
	if sender.Bot {
		own, err := v.repo.Login(ctx)
		switch {
		case err != nil:
			return standing{}, err
		case strings.EqualFold(sender.Login, own):
			return standing{refusal: "Paddock's own actions start nothing", self: true}, nil
		case !v.settings.AllowsBot(sender.Login):
			return standing{refusal: "the bot " + sender.Login + " is not in the operator's github.bots"}, nil
		}
		return v.narrow(sender, standing{}), nil
	}
	level, err := v.repo.Level(ctx, sender.Login)
	switch {
	case err != nil:
		return standing{}, err
	case level != "admin" && level != "write":
		return standing{refusal: sender.Login + " does not have write access to this repository"}, nil
	}
	return v.narrow(sender, standing{admin: level == "admin"}), nil
}

// narrow applies the operator's rules for the repository to a sender who has passed the general check.
func (v *visit) narrow(sender webhook.Account, s standing) standing {
	switch rules := v.settings.Rules; {
	case !rules.AllowsSender(sender.Login):
		s.refusal = sender.Login + " is not among the senders that the operator allows in this repository"
	case rules.AdminsOnly && !s.admin && !sender.Bot:
		s.refusal = "the operator lets only admins start sessions in this repository, and " + sender.Login + " is not one"
	}
	return s
}
