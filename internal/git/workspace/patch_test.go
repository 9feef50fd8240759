package workspace_test

import (
	"strings"
	"testing"
)

func TestAPatchIsCutAtAWholeLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "seq 50000 >long")
	work := w.work(c)
	all, whole, err := work.Diff(t.Context(), 1<<20)
	if err != nil || !whole || !strings.HasSuffix(all, "\n+50000\n") {
		t.Fatalf("got %d bytes, whole %v, %v", len(all), whole, err)
	}
	for _, limit := range []int{1000, len(all) - 1, len(all)} {
		patch, whole, err := work.Diff(t.Context(), limit)
		if want := all[:strings.LastIndexByte(all[:limit], '\n')+1]; err != nil || patch != want || whole != (limit == len(all)) {
			t.Errorf("within %d bytes: got %d, whole %v, %v, want %d", limit, len(patch), whole, err, len(want))
		}
	}
}
