package session

import (
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
)

// grantsOf returns [record.Run.Grants] for a turn that has the role. A conversation holds whatever its agent
// could read, so it must not pass to one that can reach more, or that may read less.
func grantsOf(s *record.Session, role roles.Role) string {
	// A fork's code may have written the conversation, so that never leaves its session.
	session := ""
	if s.Run.Checkout.Fork {
		session = s.ID
	}
	settings, _ := json.Marshal(role) // A record holds it in the same form.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(settings, s.Installation, s.Slot(), session)))
}

// saveConversation stores a conversation without the secrets that are known.
func (c scope) saveConversation(conversation agent.Conversation, grants string) error {
	if conversation.ID == "" { // An older one would lack the last turn.
		return c.lease.Delete(record.ConversationStream)
	}
	return c.store(record.ConversationStream, func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		packed.Name, packed.Comment = conversation.ID, grants
		_, err := io.WriteString(packed, c.secrets.Redact(string(conversation.Log)))
		return errors.Join(err, packed.Close())
	})
}

// loadConversation returns a session's conversation, or a zero one unless that is whole and had the same grants.
func (c scope) loadConversation(ctx context.Context, session, grants string) agent.Conversation {
	packed, err := gzip.NewReader(c.worker.Store.Streams.Read(ctx, session, record.ConversationStream))
	if err != nil || packed.Comment != grants {
		return agent.Conversation{}
	}
	log, err := io.ReadAll(packed)
	if err != nil {
		return agent.Conversation{}
	}
	return agent.Conversation{ID: packed.Name, Log: log}
}

// salvageConversation stores the conversation of a turn that was killed on this worker.
func (p preparer) salvageConversation() error {
	s := p.lease.Session
	if left := runner.LeftConversation(s.Role, p.dir.temp()); left.ID != "" {
		return p.saveConversation(left, s.Run.Grants)
	}
	return nil
}
