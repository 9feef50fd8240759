package store

// signal wakes whoever waits for it, now or next. Notifications do not add up.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
