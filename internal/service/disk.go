package service

import (
	"context"
	"sync"
)

// workWithReserve is the worker's part, with every sandbox held to the reserve of the data directory's
// volume. That is guarded until the last session has drained.
func (s *Service) workWithReserve(ctx context.Context) error {
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer stop()
	keeper.Go(func() { s.reserve.Keep(keeping) })
	return s.work(s.reserve.WithContext(ctx))
}
