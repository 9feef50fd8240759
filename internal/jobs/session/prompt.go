package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/verify"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/webhook"
)

// maxComments is how many of the newest comments are fetched, which is more than fit in a prompt.
const maxComments = 1000

func draftPrompt(ctx context.Context, repo *github.Repo, s *record.Session, bot string) (prompt.Session, error) {
	authorOf := func(login, association string) prompt.Author {
		return prompt.AuthorOf(login, repo.People().Association(ctx, login, association), bot)
	}
	origin := authorOf(s.Origin.Author, s.Origin.Association)
	p := prompt.Session{
		Instructions: s.Role.FullPrompt(),
		Repo:         s.Repo.FullName(), Branch: s.Run.Checkout.Branch, MayPush: s.MayPush(), Verify: s.Role.Verify,
		MayAsk: slices.Contains(s.Role.Tools, string(record.QuestionPost)),
		Subject: prompt.Subject{
			Number: s.Subject.Number, Pull: s.Subject.Pull, Title: s.Subject.Title, Body: s.Subject.Body,
			Author: authorOf(s.Subject.Author, s.Subject.Association),
		},
		Triggered: s.Subject.AsOf, Unattended: s.Quiet(),
	}
	history, err := repo.Comments().History(ctx, s.Subject.Number)
	if err != nil {
		return p, fmt.Errorf("read the comments: %w", err)
	}
	p.Total = history.Total
	// A comment that started the session is quoted as it was sent, even if it has been edited or deleted.
	unseen := slices.Clone(s.Comments)
	for comment, err := range history.NewestFirst() {
		if err != nil {
			return p, fmt.Errorf("read the comments: %w", err)
		}
		quoted := prompt.Comment{
			Author: authorOf(comment.Author, comment.Association),
			Body:   comment.Body, Updated: comment.Updated,
		}
		if s.Scheduled && quoted.Author.Relation == prompt.Outsider {
			continue // Nobody has read it and then asked for the session.
		}
		if comment.Author == bot && len(report.ParseStatus(comment.Body)) > 0 {
			quoted.Updated = time.Time{} // This very session edits it, and it has what the earlier ones said.
		}
		if i := slices.IndexFunc(unseen, func(c webhook.Comment) bool { return c.Kind == webhook.Conversation && c.ID == comment.ID }); i >= 0 {
			quoted.Body, quoted.Trigger, quoted.Author.Relation = unseen[i].Body, true, prompt.Member
			unseen = slices.Delete(unseen, i, i+1)
		}
		if p.Comments = append(p.Comments, quoted); len(p.Comments) == maxComments {
			break
		}
	}
	slices.Reverse(p.Comments)
	for _, comment := range unseen {
		sender := prompt.Author{Login: cmp.Or(comment.Author, s.Sender.Login), Relation: prompt.Member}
		p.Comments = append(p.Comments, prompt.Comment{Author: sender, Title: comment.Place(), Body: comment.Body, Trigger: true})
	}
	p.Comments = append(p.Comments, briefing(s, origin, bot)...)
	err = addReviews(ctx, repo, s, bot, &p)
	return p, err
}

// briefing is what a session that continues a chain needs to know of the earlier ones.
func briefing(s *record.Session, origin prompt.Author, bot string) []prompt.Comment {
	var quotes []prompt.Comment
	if issue := s.Origin; issue.Number != 0 {
		quotes = append(quotes, prompt.Comment{
			About:  fmt.Sprintf("#%d, for which this pull request was opened", issue.Number),
			Author: origin, Title: issue.Title, Body: issue.Body, Trigger: true,
		})
	}
	for _, feedback := range s.Feedback {
		from := prompt.AuthorOf(feedback.Author, "", bot)
		if feedback.Member {
			from.Relation = prompt.Member
		}
		quotes = append(quotes, prompt.Comment{About: "feedback: " + feedback.About, Author: from, Title: feedback.Title, Body: feedback.Text, Trigger: true})
	}
	return quotes
}

// quoteVerification adds what Paddock saw when it last verified the head of the session's pull request.
func quoteVerification(ctx context.Context, db *store.Store, s *record.Session, draft *prompt.Session) error {
	earlier, err := verify.OfStart(ctx, db, s)
	if len(earlier) > 0 {
		draft.Comments = append(draft.Comments, prompt.Comment{
			About: "Paddock's own verification of the head", Author: prompt.Author{Login: earlier[0].Run.Bot.Name, Relation: prompt.Self},
			Body: report.VerificationBrief(report.Describe(&earlier[0], "")), Trigger: true,
		})
	}
	return err
}
