package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrDamaged means that the database is corrupt, or has lost its file or a table. The text of an error
// that wraps it names the remedy. From [Store.Ping], it holds no path and nothing that was stored.
var ErrDamaged = errors.New("the store is damaged")

const (
	// scanShare keeps the scans that pings start to a hundredth of the time, however large the store is.
	scanShare = 100
	// scanWait is how long a ping waits for a scan, which is enough for a small store.
	scanWait = 250 * time.Millisecond
)

// damaged returns an [ErrDamaged].
func damaged(format string, args ...any) error {
	return fmt.Errorf(`%w: %s; stop Paddock and restore a backup (see "A damaged store" in docs/operators/backup.md)`, ErrDamaged, fmt.Sprintf(format, args...))
}

// integrity is how one kind of database shows that it is damaged.
type integrity interface {
	// glance finds what can be seen without a query.
	glance() error
	// scan reads all the tables. A thorough one also compares indexes with them, where that is possible.
	scan(ctx context.Context, thorough bool) error
}

// diagnose returns an [ErrDamaged] in place of a driver's error that means as much.
func diagnose(err error) error {
	if cause := sqliteDamage(err) + postgresDamage(err); cause != "" {
		return damaged("%s", cause)
	}
	return err
}

// health is the damage that this process has found.
type health struct {
	mu sync.Mutex
	// scanned is from the last scan that came to a result, and intake from the last commit of deliveries.
	scanned, intake error
	// scanning is closed when the scan in progress ends. It is nil if there is none.
	scanning chan struct{}
	nextScan time.Time
}

// Ping reports whether the store can take a write, by making one, and whether it is known to be
// damaged. It is cheap: now and then it starts a scan, whose result a later ping may be the first to give.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.integrity.glance(); err != nil {
		return err
	}
	if scanning := s.scanIfDue(); scanning != nil {
		select {
		case <-scanning:
		case <-time.After(scanWait):
		case <-ctx.Done():
		}
	}
	if err := s.health.damage(); err != nil {
		return err
	}
	return diagnose(s.setTime(ctx, "ping", s.now()))
}

// Verify reads the whole store, and returns an [ErrDamaged] if it is not sound.
func (s *Store) Verify(ctx context.Context) error { return s.scan(ctx, true) }

func (s *core) scan(ctx context.Context, thorough bool) error {
	if err := s.integrity.glance(); err != nil {
		return err
	}
	return diagnose(s.integrity.scan(ctx, thorough))
}

// scanIfDue returns the channel of the scan that it starts, or nil.
func (s *core) scanIfDue() <-chan struct{} {
	h := &s.health
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scanning != nil || time.Now().Before(h.nextScan) {
		return nil
	}
	h.scanning = make(chan struct{})
	go func() {
		began := time.Now()
		err := s.scan(s.open, false)
		h.mu.Lock()
		defer h.mu.Unlock()
		// A database that is away says nothing either way, and the wait for it was no work.
		h.nextScan = time.Now().Add(time.Second)
		if err == nil || errors.Is(err, ErrDamaged) {
			h.scanned, h.nextScan = err, time.Now().Add(min(scanShare*time.Since(began), time.Hour))
		}
		close(h.scanning)
		h.scanning = nil
	}()
	return h.scanning
}

func (h *health) noteIntake(err error) {
	if err == nil || errors.Is(err, ErrDamaged) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.intake = err
	}
}

func (h *health) damage() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.scanned != nil {
		return h.scanned
	}
	return h.intake
}
