package service

import (
	"context"
	"sync"
)

// workWithReserve is [Service.work] while keeping sandboxes from using the free space reserved on the
// data directory's volume. The reserve is enforced until the last session has drained.
func (s *Service) workWithReserve(ctx context.Context) error {
	enforcing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var enforcer sync.WaitGroup
	defer enforcer.Wait()
	defer stop()
	enforcer.Go(func() { s.reserve.Keep(enforcing) })
	return s.work(s.reserve.WithContext(ctx))
}
