package hub

import (
	"iter"

	"github.com/google/go-github/v66/github"
)

// pages yields the items of a paged list. An error is the last thing yielded.
func pages[T any](list func(github.ListOptions) ([]*T, *github.Response, error)) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		for page := 1; page != 0; {
			items, resp, err := list(github.ListOptions{Page: page, PerPage: 100})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			page = resp.NextPage
		}
	}
}
