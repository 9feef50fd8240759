package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/singleflight"

	"github.com/paddock-app/paddock/internal/store"
)

// pingTime is how long the store gets to show that it is ready.
const pingTime = 5 * time.Second

func alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready answers whether a delivery could be stored now, and whether the machine can run its sessions.
// Anybody may ask, and ping is a write that delays deliveries, so concurrent requests share one ping.
func ready(ping func(context.Context) error, machine func() error) http.HandlerFunc {
	var pings singleflight.Group
	return func(w http.ResponseWriter, r *http.Request) {
		_, err, _ := pings.Do("", func() (any, error) {
			ctx, stop := context.WithTimeout(context.WithoutCancel(r.Context()), pingTime)
			defer stop()
			err := ping(ctx)
			if err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("not ready")
			}
			return nil, err
		})
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			err = errors.New("the store is unavailable")
		}
		if err = errors.Join(err, machine()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		alive(w, r)
	}
}
