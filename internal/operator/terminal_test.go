package operator

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyATerminalHasControlCharactersSpeltOut(t *testing.T) {
	t.Parallel()
	const log = "é\tok\n\x1b]52;c;eA==\a\r\u009b2J\x9b"
	for name, c := range map[string]struct {
		copy func(io.Writer, io.Reader) error
		want string
	}{
		"terminal": {copyVisibly, "é\tok\n" + `\x1b]52;c;eA==\a\r\u009b2J` + "\ufffd"},
		"pipe":     {copyLog, log},
	} {
		var out strings.Builder
		if err := c.copy(&out, strings.NewReader(log)); err != nil || out.String() != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, out.String(), err, c.want)
		}
	}
}
