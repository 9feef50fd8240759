package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/internal/text/report"
)

// addReviews gives a prompt the unresolved threads of the session's pull request, and the role's last review of it.
func addReviews(ctx context.Context, repo *github.Repo, s *record.Session, bot string, p *prompt.Session) error {
	number := s.OwnPull()
	if number == 0 {
		return nil
	}
	threads, err := repo.Threads().Open(ctx, number)
	if errors.Is(err, github.ErrThreadStates) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the prompt may have threads that are resolved")
		p.Reviews.Unsure = true
	} else if err != nil {
		return err
	}
	p.Reviews.Threads, p.Reviews.MayReply = len(threads), slices.Contains(s.Role.Tools, "thread_reply")
	for _, thread := range threads {
		first := thread.Comments[0]
		about, code := fmt.Sprint("unresolved review thread ", thread.ID), first.Hunk
		for _, c := range thread.Comments {
			p.Comments = append(p.Comments, prompt.Comment{
				About: about, Author: prompt.AuthorOf(c.Author, repo.People().Association(ctx, c.Author, c.Association), bot),
				Title: place(first), Hunk: code, Body: c.Body, Updated: c.Updated,
			})
			about, code = fmt.Sprint("reply in review thread ", thread.ID), ""
		}
	}
	if !s.Subject.Pull || !slices.Contains(s.Role.Tools, string(record.ReviewPost)) {
		return nil
	}
	return addLastReview(ctx, repo, s, bot, p)
}

func place(c github.ReviewComment) string {
	line := cmp.Or(c.Line, c.OriginalLine)
	where := fmt.Sprintf("On %s, line %d", c.Path, line)
	switch {
	case line == 0:
		return "On " + c.Path
	case c.FirstLine != 0 && c.FirstLine < line:
		where = fmt.Sprintf("On %s, lines %d to %d", c.Path, c.FirstLine, line)
	}
	if c.OnBase {
		return where + " of the base's version"
	}
	if c.Line == 0 {
		return where + " of an earlier version"
	}
	return where
}

func addLastReview(ctx context.Context, repo *github.Repo, s *record.Session, bot string, p *prompt.Session) error {
	reviews, err := repo.Reviews().History(ctx, s.Subject.Number)
	if err != nil {
		return fmt.Errorf("read the reviews: %w", err)
	}
	for review, err := range reviews.NewestFirst() {
		if err != nil {
			return fmt.Errorf("read the reviews: %w", err)
		}
		if review.Author != bot || !report.SignedBy(review.Body, s.Role.Name) {
			continue
		}
		p.Comments = append(p.Comments, prompt.Comment{About: "your role's last review", Author: prompt.AuthorOf(bot, "", bot), Body: review.Body})
		p.Reviews.Reviewed, p.Reviews.Head = review.Commit, s.Run.Checkout.Start
		kept, err := repo.Branches().Contains(ctx, s.Run.Checkout.Start, review.Commit)
		if p.Reviews.Rewritten = !kept; github.Permanent(err) {
			return nil
		}
		return err
	}
	return nil
}
