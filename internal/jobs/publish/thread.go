package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// replier sends an agent's replies to their review threads.
type replier struct {
	reporter
	// open are the unresolved threads, once they have been read.
	open []github.Thread
}

// send is the step [record.SendReply].
func (r *replier) send(ctx context.Context) (_ record.Result, err error) {
	s := r.lease.Session
	reply := s.NextReply()
	key, sent := fmt.Sprintf("thread-%s-%d", s.ID, reply.Thread), false
	if reply.Write.Intended {
		if _, sent, err = r.repo.Threads().OwnReply(ctx, s.OwnPull(), report.Marker(key)); err != nil {
			return nil, err
		}
	}
	reply.Write.Intended = true
	if err := r.save(record.Wrote{Step: record.SendReply, Write: reply.Write}); err != nil {
		return nil, err
	}
	if !sent {
		words := report.Words{Role: s.Role.Name, Text: reply.Body, LinkHosts: r.linkHosts}
		err = r.repo.Threads().Reply(ctx, s.OwnPull(), reply.Thread, report.AgentReply(key, words, s.Outputs.Push.Commit))
	}
	if err == nil && reply.Resolve && s.MayResolve() {
		err = r.resolve(ctx, reply.Thread)
	}
	if err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.SendReply, Write: record.Write{Digest: key}}, nil
}

// resolve leaves a thread open if it has more to it than the agent knew.
func (r *replier) resolve(ctx context.Context, id int64) error {
	s := r.lease.Session
	if r.open == nil {
		open, err := r.repo.Threads().Open(ctx, s.OwnPull())
		if err != nil {
			return err
		}
		r.open = open
	}
	for _, thread := range r.open {
		if thread.ID == id && heardAll(s, thread) {
			if err := r.repo.Threads().Resolve(ctx, thread); err != nil {
				return record.As(record.Classify(err), fmt.Errorf("it was posted, and the thread could not be resolved: %s", record.Explain(err)))
			}
		}
	}
	return nil
}

// heardAll reports whether the agent was shown all that others have written in a thread.
func heardAll(s *record.Session, thread github.Thread) bool {
	return !slices.ContainsFunc(thread.Comments, func(c github.ReviewComment) bool {
		told := slices.ContainsFunc(s.Run.Told, func(m record.Message) bool { return m.Comment == c.ID })
		return c.Author != s.Run.Bot.Name && c.Updated.After(s.Subject.AsOf) && !told
	})
}
