package fakehub

import (
	"crypto/rand"
	"time"
)

// grants holds values behind unguessable codes that expire.
type grants[T any] map[string]grant[T]

type grant[T any] struct {
	value   T
	expires time.Time
}

func (g grants[T]) issue(value T, expires time.Time) (code string) {
	code = rand.Text()
	g[code] = grant[T]{value, expires}
	return code
}

// redeem returns a code's value once, and only before it expires.
func (g grants[T]) redeem(code string, now time.Time) (value T, ok bool) {
	found := g[code]
	delete(g, code)
	return found.value, now.Before(found.expires)
}
