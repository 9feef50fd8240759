package github

import (
	"errors"
	"testing"

	"github.com/google/go-github/v66/github"
)

// numbers lists 1 to total as GitHub would, with or without a link to the last page.
func numbers(total int, linksLast bool, requests *int) lister[*int] {
	return func(options github.ListOptions) (items []*int, resp *github.Response, _ error) {
		*requests++
		resp = &github.Response{}
		for n := (options.Page-1)*options.PerPage + 1; n <= min(total, options.Page*options.PerPage); n++ {
			items = append(items, new(n))
		}
		if options.Page*options.PerPage < total {
			if resp.NextPage = options.Page + 1; linksLast {
				resp.LastPage = (total + options.PerPage - 1) / options.PerPage
			}
		}
		return items, resp, nil
	}
}

func TestHistoryBeginsAtTheNewest(t *testing.T) {
	for _, c := range []struct {
		total, read, requests int
		linksLast             bool
	}{
		{0, 0, 1, true}, {1, 1, 1, true}, {100, 100, 1, true}, {101, 101, 2, true}, {250, 250, 3, true},
		{2000, 100, 2, true}, {2001, 101, 3, true}, {2000, 1000, 11, true}, {350, 50, 4, false},
	} {
		requests, read := 0, 0
		history, err := openHistory(numbers(c.total, c.linksLast, &requests))
		if err != nil {
			t.Fatal(err)
		}
		for n, err := range history.NewestFirst() {
			if err != nil || *n != c.total-read {
				t.Fatalf("%+v: item %d is %d, %v", c, read, *n, err)
			}
			if read++; read == c.read {
				break
			}
		}
		if _, whole := history.Whole(); history.Total != c.total || read != c.read || requests != c.requests || whole != (c.total <= 100) {
			t.Errorf("%+v: read %d of %d in %d requests; whole: %t", c, read, history.Total, requests, whole)
		}
	}
}

func TestHistoryReportsAPageThatFails(t *testing.T) {
	refused, list := errors.New("refused"), numbers(300, true, new(0))
	history, err := openHistory(func(options github.ListOptions) ([]*int, *github.Response, error) {
		if options.Page == 2 {
			return nil, nil, refused
		}
		return list(options)
	})
	for _, err = range history.NewestFirst() { //nolint:revive // Only the last is wanted.
	}
	if !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
}
