package demo

import (
	"strings"
	"testing"
)

func TestAnAgentsTextCannotDriveTheTerminal(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	story{out: &out, stage: &stage{}}.section("a\x1b[2Jb", "", "c\r\u202ed\n\té")
	if got, want := out.String(), "\n== a\\x1b[2Jb\n\n   c\\r\\u202ed\n   \té\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
