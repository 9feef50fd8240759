package inventory

import (
	"context"
	"iter"
	"sync"
)

// inOrder yields do's result for each item, in their order, and works on as many as ahead at once.
func inOrder[In, Out any](ctx context.Context, items []In, ahead int, do func(context.Context, In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var pending []chan Out
		for len(items) > 0 || len(pending) > 0 {
			for ; len(items) > 0 && len(pending) < ahead; items = items[1:] {
				item, result := items[0], make(chan Out, 1)
				pending = append(pending, result)
				running.Go(func() { result <- do(ctx, item) })
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
	}
}
