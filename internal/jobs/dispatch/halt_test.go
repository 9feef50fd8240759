package dispatch

import (
	"testing"

	"github.com/paddock-app/paddock/webhook"
)

func TestWhatSaysStop(t *testing.T) {
	for body, want := range map[string]bool{
		"@app stop": true, "/paddock stop": true, "@App[bot], STOP!!\r\n": true, "Stop, @app.": true, "@app please stop now": true,
		"@app **stop**": true, "@app stop, this is the wrong issue": true, "@app stop\n\nI will do it myself.": true, "@app stop - wrong repo": true,
		"@app stop using tabs": false, "@app stop.go is wrong": false, "@app stop-words are missing": false, "@app don't stop": false,
		"@app stopwatch": false, "@app why did you stop?": false, "@app rename `stop`": false,
	} {
		if m := newMessage(webhook.Comment{Body: body}, "", "app[bot]"); !m.mention || stopWords.MatchString(m.Words) != want {
			t.Errorf("%q has the words %q, which should say stop: %v", body, m.Words, want)
		}
	}
}
