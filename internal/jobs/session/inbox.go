package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/prompt"
)

// listenEvery is how soon a message is passed to an agent that takes one while it runs.
const listenEvery = 250 * time.Millisecond

var errUnheard = errors.New("a person has sent you a message, which you must read first; if it does not follow now, end your turn to get it")

// inbox passes a session's untold messages to the agent of one turn. It is safe for concurrent use.
type inbox struct {
	lease   *store.Lease
	secrets *secret.Set
	// onHeard is called when a message reaches an agent that is running.
	onHeard func()
	// transcript notes each message.
	transcript io.Writer

	// mu guards the session's record while the agent runs, and sent.
	mu sync.Mutex
	// sent and heard count the untold messages that were passed on, and those that reached the model.
	sent  int
	heard atomic.Int64
}

// take returns the messages up to the nth that have not been passed on.
func (i *inbox) take(n int) []prompt.Comment {
	fresh := slices.Clone(i.lease.Session.Run.Untold[i.sent:n])
	i.sent = n
	// Deliveries come out of order.
	slices.SortStableFunc(fresh, func(a, b record.Message) int { return a.Sent.Compare(b.Sent) })
	for _, message := range fresh {
		fmt.Fprintln(i.transcript, i.secrets.Redact(fmt.Sprintf("[%s, from %s] %.2000q", message.About, message.Author, message.Text)))
	}
	return quoteMessages(i.lease.Session, fresh)
}

// opening returns the messages that go in the turn's prompt.
func (i *inbox) opening() []prompt.Comment {
	n := len(i.lease.Session.Run.Untold)
	i.heard.Store(int64(n))
	return i.take(n)
}

// Next implements [runner.Inbox].
func (i *inbox) Next(ctx context.Context) (text string, ok bool) {
	for ticks := time.Tick(listenEvery); text == ""; {
		select {
		case <-ctx.Done():
			return "", false
		case <-ticks:
		}
		i.mu.Lock()
		due := i.listen() > i.sent
		deferred := due && showsImage(i.lease.Session.Run.Untold[i.sent])
		if due && !deferred {
			text = prompt.Turn{Messages: i.take(i.sent + 1)}.String()
		}
		i.mu.Unlock()
		if deferred {
			<-ctx.Done()
			return "", false
		}
	}
	return text, true
}

// Heard implements [runner.Inbox].
func (i *inbox) Heard() {
	i.heard.Add(1)
	i.onHeard()
}

// listen returns how many untold messages there are. The caller must hold mu.
func (i *inbox) listen() int {
	if i.lease.Current() {
		_ = i.lease.Listen() // The message waits, and is looked for again before anything is published.
	}
	return len(i.lease.Session.Run.Untold)
}

// requireHeard refuses to publish anything for an agent that has a message waiting.
func (i *inbox) requireHeard() error {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.listen() > int(i.heard.Load()) {
		return errUnheard
	}
	return nil
}

// told returns how many of the messages reached the agent, which has ended.
func (i *inbox) told() int { return min(int(i.heard.Load()), i.sent) }

func quoteMessages(s *record.Session, messages []record.Message) (quotes []prompt.Comment) {
	for _, m := range messages {
		quote := prompt.Comment{About: m.About, Author: prompt.AuthorOf(m.Author, "", s.Run.Bot.Name), Title: m.Title, Body: m.Text}
		if m.Member {
			quote.Author.Relation = prompt.Member
		}
		if !m.Sent.IsZero() {
			quote.About += ", sent " + m.Sent.UTC().Format(time.RFC3339)
		}
		quotes = append(quotes, quote)
	}
	return quotes
}
