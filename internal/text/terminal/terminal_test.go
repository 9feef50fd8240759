package terminal

import (
	"strings"
	"testing"
)

const hostile = "é\tok\n\x1b]52;c;eA==\a\r\u009b2J\u202e\x9b"

func TestSafeSpellsOutWhatATerminalWouldObey(t *testing.T) {
	t.Parallel()
	if got, want := Safe(hostile), "é\tok\n"+`\x1b]52;c;eA==\a\r\u009b2J\u202e`+"\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPipeGetsTheBytesThemselves(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	if err := Copy(&out, strings.NewReader(hostile)); err != nil || out.String() != hostile {
		t.Errorf("got %q, %v; want %q", out.String(), err, hostile)
	}
}
