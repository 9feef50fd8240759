package toolbox

import (
	"context"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// Ask is the tool ask. The question is posted when the turn has ended, unless a message comes first.
func (t *Toolbox) Ask(_ context.Context, question string) (string, error) {
	return t.exclusively(func() (string, error) {
		if err := required("question", question, maxText); err != nil {
			return "", err
		}
		t.question = t.clean(question)
		return "End your turn now, and the question is posted. Your changes are kept and not published, and you go on when the answer comes.", nil
	})
}

// withQuestion ends a turn that is to wait for an answer.
func (t *Toolbox) withQuestion(end record.TurnEnded) record.TurnEnded {
	p := record.Post{Kind: record.QuestionPost, Number: t.Session.Subject.Number, Body: t.question}
	p.Key = t.key(p, t.Session.Run.Turns)
	end.Outcome, end.Cause = roles.NeedsHuman, "the agent asked a question; its changes are kept, and a reply continues the work"
	end.Tools.Question, end.Tools.Posts, end.Tools.HandOff = t.question, append(end.Tools.Posts, p), ""
	return end
}
