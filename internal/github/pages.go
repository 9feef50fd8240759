package github

import (
	"cmp"
	"iter"
	"slices"

	"github.com/google/go-github/v66/github"
)

const perPage = 100

// lister fetches one page of a list.
type lister[T any] func(github.ListOptions) ([]T, *github.Response, error)

func (l lister[T]) page(number int) ([]T, *github.Response, error) {
	items, resp, err := l(github.ListOptions{Page: number, PerPage: perPage})
	return items, resp, apiError(err)
}

// converted returns the same list with each item converted.
func converted[From, To any](convert func(From) To, list lister[From]) lister[To] {
	return func(page github.ListOptions) ([]To, *github.Response, error) {
		items, resp, err := list(page)
		return convertAll(items, convert), resp, err
	}
}

func convertAll[From, To any](items []From, convert func(From) To) []To {
	all := make([]To, len(items))
	for i, item := range items {
		all[i] = convert(item)
	}
	return all
}

// pages yields the items of a paged list. An error is the last thing yielded.
func pages[T any](list lister[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := 1; page != 0; {
			items, resp, err := list.page(page)
			if err != nil {
				yield(*new(T), err)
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

// History is a list that GitHub gives oldest first, opened at its end.
type History[T any] struct {
	// Total is how many items it has.
	Total int

	list        lister[T]
	first, last []T
	lastPage    int
}

// openHistory fetches the first page, which names the last, and then that.
func openHistory[T any](list lister[T]) (History[T], error) {
	h := History[T]{list: list}
	for page := 1; page != 0; {
		items, resp, err := list.page(page)
		if err != nil {
			return h, err
		}
		if page == 1 {
			h.first = items
		}
		h.last, h.lastPage, h.Total = items, page, (page-1)*len(h.first)+len(items)
		if page = resp.NextPage; page != 0 {
			page = cmp.Or(resp.LastPage, page)
		}
	}
	return h, nil
}

// Whole returns the items, oldest first, if they all came in one request.
func (h History[T]) Whole() (items []T, ok bool) { return h.first, h.lastPage == 1 }

// NewestFirst yields the items, and fetches each page when it is reached. An error is the last thing yielded.
func (h History[T]) NewestFirst() iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := h.lastPage; page > 0; page-- {
			items, err := h.page(page)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range slices.Backward(items) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func (h History[T]) page(number int) ([]T, error) {
	switch number {
	case h.lastPage:
		return h.last, nil
	case 1:
		return h.first, nil
	}
	items, _, err := h.list.page(number)
	return items, err
}
