package prompt

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

func TestVisibleTextIsUnchangedInBothDirections(t *testing.T) {
	for name, text := range map[string]string{
		"Persian":       "می\u200cخواهم",
		"Hindi":         "क्\u200dष क्\u200cष",
		"Malayalam":     "അവന്\u200d",
		"Arabic signs":  "\u0600١٢ \u06dd٣",
		"Hebrew":        "שלום\u200f?",
		"Mongolian":     "ᠬᠠᠷ\u180eᠠ ᠭ\u180bᠠ",
		"Khmer":         "ខ្មែរ\u200bភាសា",
		"Japanese":      "葛\U000e0100城",
		"joined emoji":  "👩🏽\u200d💻 👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 🙂\u200d↔\ufe0f",
		"selectors":     "⚠\ufe0f 1\ufe0f\u20e3 ‼\ufe0f ℹ\ufe0f",
		"Scotland flag": "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	} {
		for _, body := range []string{text, "`" + text + "`", "```\n" + text + "\n```"} {
			if got := displayed(body); got != body {
				t.Errorf("%s, to the agent: got %+q, want %+q", name, got, body)
			}
			if got := markdown.Prose(body, 1000); !strings.Contains(got, text) {
				t.Errorf("%s, from the agent: got %+q, want %+q", name, got, body)
			}
		}
		if in, out := line(text), markdown.Title(text); in != text || out != text {
			t.Errorf("%s, as a title: got %+q and %+q", name, in, out)
		}
	}
}

func TestShapingCharactersCarryNoHiddenText(t *testing.T) {
	for text, want := range map[string]string{
		"a\u200d\u200cb\u200e\ufe0f":                "ab",
		"ی\u200c\u200d\u200c\u200dخ":                "ی\u200cخ",
		"😀\ufe0f\ufe0f\ufe01\U000e0143\U000e0101":   "😀\ufe0f",
		"葛\U000e0100\U000e0101":                     "葛\U000e0100",
		"🏴\U000e0067\U000e006f\U000e0021\U000e007f": "🏴",
		"ש\u200f\u200e\u200f\u202e":                 "ש\u200f",
	} {
		if got := displayed(text); got != want {
			t.Errorf("%+q: got %+q, want %+q", text, got, want)
		}
	}
}
