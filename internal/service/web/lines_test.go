package web

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func stored(pieces []string) chunks {
	return func(seq int64) ([]byte, error) {
		if seq >= int64(len(pieces)) {
			return nil, nil
		}
		return []byte(pieces[seq]), nil
	}
}

// However a stream is cut up, grows and is paged, a reader who follows it gets each line once and whole.
func TestScanYieldsEachLineOnce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.StringMatching(`[ab\n]{1,6}`), 0, 8).Draw(t, "pieces")
		perPage := rapid.IntRange(1, 3).Draw(t, "lines a page")
		var got, want []string
		var at position
		for written := range len(pieces) + 2 {
			for more := true; more; {
				before := len(got)
				at, more, _ = stored(pieces[:min(written, len(pieces))]).scan(at, written >= len(pieces), func(line []byte) bool {
					got = append(got, string(line))
					return len(got)-before == perPage
				})
			}
		}
		for line := range strings.Lines(strings.Join(pieces, "")) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestScanBoundsALineWithoutEnd(t *testing.T) {
	t.Parallel()
	piece := bytes.Repeat([]byte("x"), 1<<20)
	var lengths []int
	_, more, err := chunks(func(int64) ([]byte, error) { return piece, nil }).scan(position{}, false, func(line []byte) bool {
		lengths = append(lengths, len(line))
		return false
	})
	if want := slices.Repeat([]int{maxLine}, maxScan/maxLine); err != nil || !more || !slices.Equal(lengths, want) {
		t.Errorf("got lines of %v bytes, more %t, error %v", lengths, more, err)
	}
}

func TestPagingBackYieldsEachLineOnce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.StringMatching(`[ab\n]{1,6}`), 0, 8).Draw(t, "pieces")
		perPage := rapid.IntRange(1, 3).Draw(t, "lines a page")
		var got, want []string
		for to := (position{chunk: int64(len(pieces))}); to != (position{}); {
			seen := 0
			from, _ := stored(pieces).rewind(to, func([]byte) bool { seen++; return seen == perPage })
			var page []string
			_, _, _ = stored(pieces).until(to).scan(from, true, func(line []byte) bool {
				page = append(page, string(line))
				return false
			})
			if len(page) > perPage {
				t.Fatalf("a page has %q", page)
			}
			got, to = append(page, got...), from
		}
		for line := range strings.Lines(strings.Join(pieces, "")) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
