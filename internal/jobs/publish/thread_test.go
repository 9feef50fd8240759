package publish

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
)

func TestThreadStaysOpenForWhatTheAgentWasNotShown(t *testing.T) {
	s := &record.Session{Run: record.Run{Bot: record.Author{Name: "bot"}, Told: []record.Message{{Comment: 7}}}}
	s.Subject.AsOf = time.Unix(100, 0)
	for name, c := range map[string]struct {
		id, at int64
		author string
		want   bool
	}{
		"in the prompt": {1, 100, "ada", true},
		"later":         {1, 101, "ada", false},
		"a message":     {7, 101, "ada", true},
		"its own reply": {1, 101, "bot", true},
	} {
		comment := github.ReviewComment{ID: c.id, Content: github.Content{Author: c.author, Updated: time.Unix(c.at, 0)}}
		if got := heardAll(s, github.Thread{Comments: []github.ReviewComment{comment}}); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
