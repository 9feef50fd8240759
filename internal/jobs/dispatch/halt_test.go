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

		"@app Wrong issue. Stop.": true, "@app wait, stop": true, "Stop @app, wrong issue": true, "Stop, @app. This is the wrong issue.": true,
		"@app stop 🛑": true, "@app 🛑 stop": true, "@app stop :pray:": true, "@app stop (wrong issue)": true, "@app\u00a0stop -- my mistake": true,
		"@app please stop working on this PR.": true, "@app use tabs\r\n\r\n@app stop": true, "@app thanks. @app stop": true,
		"@app Good. Stop using tabs.": false, "@app Rename it. Stop, not Halt.": false, "@app add start, stop": false, "@app stop `make`": false,
		"Stop @app from using tabs": false, "@app stop working on the parser": false, "@app add these:\n- start\n- stop": false,
		"@app go\n\n> @app stop": false, "@app go\n\n@app-two stop": false,
	} {
		if m := newMessage(webhook.Comment{Body: body}, "", "app[bot]"); !m.mention || m.hasStop() != want {
			t.Errorf("%q has the words %q, which should say stop: %v", body, m.Words, want)
		}
	}
}
