package record

import (
	"testing"

	"github.com/paddock-app/paddock/webhook"
)

func TestAnybodyMayAnswerAQuestionThatNoPersonIsBehind(t *testing.T) {
	for author, want := range map[string]bool{"paddock[bot]": true, "ann": false} {
		var s Session
		s.Sender, s.Subject.Author, s.Run.Tools.Question = webhook.Account{Login: "paddock[bot]", Bot: true}, author, "Which?"
		if got := s.AsksOf("bob"); got != want {
			t.Errorf("on an issue by %s: got %v, want %v", author, got, want)
		}
	}
}
