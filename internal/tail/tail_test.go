package tail

import (
	"slices"
	"strings"
	"testing"
)

func TestBufferKeepsTheEndHoweverItIsWritten(t *testing.T) {
	for _, c := range []struct {
		limit        int
		output, want string
	}{
		{4, "", ""},
		{4, "abcd", "abcd"},
		{4, "abcdefghijklmnopq", "…nopq"},
		{4, "語語", "…語"},
		{8, " a\x00b\xff\n", "ab?"},
		{0, "a" + strings.Repeat("b", defaultLimit), "…" + strings.Repeat("b", defaultLimit)},
	} {
		for _, size := range []int{1, 3, 1 << 20} {
			b := Buffer{Limit: c.limit}
			for piece := range slices.Chunk([]byte(c.output), size) {
				_, _ = b.Write(piece)
			}
			if got := b.String(); got != c.want {
				t.Errorf("%.20q in writes of %d bytes gives %.20q, want %.20q", c.output, size, got, c.want)
			}
		}
	}
}
