package prompt

import (
	"strings"
	"testing"
)

func TestSpeechFind(t *testing.T) {
	const absent = "(absent)"
	for command, bodies := range map[string]map[string]string{
		"@paddock": {
			"@paddock stop":                         "stop",
			"\ufeff@PadDock, Stop!\r\nNow.":         "Stop",
			"Thanks! @paddock: fix   the tests.":    "fix the tests",
			"@paddock\n\nwhy?":                      "why?",
			"Stop, @paddock.":                       "Stop",
			"(@paddock)":                            "",
			"**@paddock** go":                       "go",
			"_@paddock_ go":                         "go",
			"> quoted\n\n@paddock go":               "go",
			"- [ ] @paddock go":                     "go",
			"| a |\n|---|\n| @paddock go |":         "go",
			"请@paddock修复":                           "修复",
			"`@paddock` and then @paddock go":       "go",
			"<details>@paddock go</details>":        "go",
			"The <style> is off. @paddock go":       "go",
			"> @paddock go":                         absent,
			"> quoted\n@paddock, still quoted":      absent,
			"- > @paddock go":                       absent,
			"<blockquote>@paddock go</blockquote>":  absent,
			"`@paddock`, ``a ` @paddock``":          absent,
			"<code>@paddock</code>":                 absent,
			"```\r\n@paddock\r\n```":                absent,
			"~~~\n@paddock":                         absent,
			"text\n\n    @paddock":                  absent,
			"<!-- @paddock -->":                     absent,
			"[a](https://x.example '@paddock')":     absent,
			"me@paddock, @paddock.example":          absent,
			"@paddocks @paddock-dev @paddock/team":  absent,
			"https://x.example/@paddock @paddock_2": absent,
		},
		"/mail": {
			"/mail go\r\n\r\n________\r\nFrom: Ann ***@***.***>\r\nSent: Monday\r\n\r\n/mail stop": "go",
			"Thanks\n\nFrom: Ann <notifications@github.com>\nSent: Monday\n\n/mail stop":           absent,
			"From: ann@example.com is the sender.\n\n/mail go":                                     "go",
		},
		"/fix": {
			"/fix, please":                      "please",
			"/FIX: the tests":                   "the tests",
			"Looks wrong. /fix it":              "it",
			"Could you \"/fix\"":                "Could you",
			"/fixed /fix-it /fix.go /fix/a":     absent,
			"a/fix ./fix ~/fix `dir`/fix */fix": absent,
			"https://x.example/fix?next=/fix":   absent,
		},
		"retest": {"Retest, please": "please", "I will retest": absent, "retested": absent, "> retest": absent},
		"fix!":   {"fix! now": "now"},
	} {
		for body, want := range bodies {
			speech, _ := SpeechOf(body)
			got, found := speech.Find(command)
			if !found {
				got = absent
			}
			if got != want {
				t.Errorf("%s in %q: got %q, want %q", command, body, got, want)
			}
		}
	}
	if _, ok := SpeechOf(strings.Repeat("> ", 100) + "@paddock"); ok {
		t.Error("a body that was too deep to parse was called readable")
	}
}

func TestSpeechFirstMention(t *testing.T) {
	for body, want := range map[string]int{
		"@ann, is it?": 0, "> quoted\n\n@ann?": 0, "@Acme/security, look": 0, "Ask @ann": 4, "@types/node, @ann": 13,
		"@types/node is the one": -1, "@ noon": -1, "ann@example.com": -1, "`@ann`": -1,
	} {
		if speech, _ := SpeechOf(body); speech.FirstMention("acme") != want {
			t.Errorf("%q: got %d, want %d", body, speech.FirstMention("acme"), want)
		}
	}
}
