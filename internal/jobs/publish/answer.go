package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// reply answers a person's message in a comment of its own if the status comment is older than that message:
// an edit further up would neither be seen nor notify anybody.
func (r reporter) reply(ctx context.Context, described report.Session) error {
	s := r.lease.Session
	messages := s.Addressed()
	if len(messages) == 0 || onlyInThreads(messages) || s.RerunOf != "" || described.Reviewed || s.Asks() {
		return nil
	}
	current, err := findStatus(ctx, r.repo, s.ID, s.Subject.Number)
	older := len(current.entries.Without(s.ID)) > 0 || current.id != 0 && len(messages) > len(s.Comments)
	if err != nil || !older {
		return err
	}
	key := "reply-" + s.ID
	return r.put(ctx, record.WriteResult, s.Outputs.Result, comment{repo: r.repo, number: s.Subject.Number, key: key, body: report.Reply(key, described)})
}

func onlyInThreads(messages []record.Message) bool {
	return len(messages) > 0 && !slices.ContainsFunc(messages, func(m record.Message) bool { return m.Thread == 0 })
}

// answerThreads replies in each review thread in which the session was addressed, unless it has written there since.
// The threads of one review share a reply, which would be the same in each.
func (r reporter) answerThreads(ctx context.Context, described report.Session) error {
	s := r.lease.Session
	asked := map[int64]record.Message{} // the latest question, by thread
	for _, m := range s.Addressed() {
		if m.Thread != 0 && m.Comment > asked[m.Thread].Comment {
			asked[m.Thread] = m
		}
	}
	if len(asked) == 0 {
		return nil
	}
	bot, err := r.repo.People().BotLogin(ctx)
	if err != nil {
		return err
	}
	for c, err := range r.repo.Threads().Comments(ctx, s.Subject.Number) {
		if err != nil {
			return err
		}
		if marker, _, _ := strings.Cut(c.Body, "\n"); c.Author == bot && c.ID > asked[c.Thread].Comment && strings.Contains(marker, s.ID) {
			delete(asked, c.Thread)
		}
	}
	answered := map[string]bool{}
	for _, thread := range slices.Sorted(maps.Keys(asked)) {
		key := fmt.Sprintf("reply-%s-%d", s.ID, cmp.Or(asked[thread].Review, thread))
		if answered[key] {
			continue
		}
		answered[key] = true
		if err := r.confirmLease(); err != nil {
			return err
		}
		if err := r.repo.Comments().AnswerOnce(ctx, s.Subject.Number, thread, report.Marker(key), report.Reply(key, described)); err != nil {
			return err
		}
	}
	return nil
}
