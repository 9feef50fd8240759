package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	// trialEvery is how often a worker tries a jail, and trialTime how long that may take.
	trialEvery = time.Minute
	trialTime  = 20 * time.Second
	// engineGrace is how long sessions wait for an engine that has stopped answering. After that the
	// worker counts as having none, and a session that needs one fails with the remedy.
	engineGrace = 24 * time.Hour
)

var (
	errDiskFault   = errors.New("the data directory is full or cannot be written; the log has the details")
	errEngineFault = errors.New("the Docker engine does not answer")
)

// machine watches a worker's disk and engine, and keeps what the worker offers in step with them. It is
// safe for concurrent use.
type machine struct {
	config func() *config.Config
	// diskReady says why no session should be put on the disk.
	diskReady func() error
	// offer is called with the result of each check. It is nil until this process is a worker.
	offer func(store.Offer)

	mu     sync.Mutex
	health health
	tried  time.Time
}

// health is what a worker last saw of its machine.
type health struct {
	// modes are those that need no engine, and worked when they were last tried.
	modes      []sandbox.Mode
	hasEngine  bool
	engineDown bool
	diskFault  bool
}

func (h health) offer() store.Offer {
	offer := store.Offer{Modes: slices.Clone(h.modes)}
	if h.hasEngine {
		offer.Modes = append(offer.Modes, sandbox.Container)
	}
	switch {
	case h.diskFault:
		offer.Paused = []sandbox.Mode{sandbox.None, sandbox.Claude, sandbox.Box, sandbox.Container}
	case h.engineDown:
		offer.Paused = []sandbox.Mode{sandbox.Container}
	}
	return offer
}

// watch checks the machine from time to time, until ctx ends.
func (m *machine) watch(ctx context.Context) {
	for sleep(ctx, min(m.config().Lease/6, 2*time.Second)) {
		m.check(ctx, true)
	}
}

// check updates the health. Asking the engine is optional, since a frozen one takes seconds to time out.
func (m *machine) check(ctx context.Context, askEngine bool) health {
	cfg, log := m.config(), zerolog.Ctx(ctx)
	var engineErr error
	if askEngine = askEngine && cfg.UsesEngine(); askEngine {
		engineErr = cfg.Engine().Ping(ctx)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return m.health
	}
	before, now, diskErr := m.health, &m.health, m.diskReady()
	now.diskFault = diskErr != nil
	trialDue := time.Since(m.tried) >= min(trialEvery, 2*cfg.Lease) || before.diskFault
	if !now.diskFault && trialDue {
		now.modes, m.tried = tryModes(ctx, cfg.DataDir), time.Now()
	}
	switch marker := filepath.Join(cfg.DataDir, "engine-seen"); {
	case !cfg.UsesEngine():
		now.hasEngine, now.engineDown = false, false
	case askEngine && engineErr == nil:
		if now.hasEngine, now.engineDown = true, false; trialDue || !before.hasEngine {
			_ = os.WriteFile(marker, nil, 0o600) // A failure matters only if the worker restarts while the engine is down.
		}
	case askEngine:
		seen, err := os.Stat(marker)
		now.hasEngine = err == nil && time.Since(seen.ModTime()) < engineGrace || err != nil && before.hasEngine
		now.engineDown = now.hasEngine
	}
	switch {
	case now.diskFault && !before.diskFault:
		log.Error().Err(diskErr).Msg("taking no sessions until the disk is repaired")
	case now.engineDown && !before.engineDown:
		log.Error().Err(engineErr).Msg("taking no container sessions until the engine answers")
	case len(now.offer().Paused) < len(before.offer().Paused):
		log.Info().Msg("the machine has recovered")
	}
	if m.offer != nil {
		m.offer(now.offer())
	}
	return *now
}

func tryModes(ctx context.Context, dataDir string) []sandbox.Mode {
	ctx, stop := context.WithTimeout(ctx, trialTime)
	defer stop()
	// Without the directory no jail is offered, and no session could have a workspace either.
	dir := filepath.Join(dataDir, "trials")
	_ = os.MkdirAll(dir, 0o700)
	_ = sandbox.RemoveTrials(dir) // The next trial tries again.
	return sandbox.UsableModes(ctx, dir)
}

// Fault implements [record.Machine].
func (m *machine) Fault(ctx context.Context, failure error) error {
	engineWasDown := errors.Is(failure, sandbox.ErrEngineAway)
	switch now := m.check(ctx, engineWasDown); {
	case now.diskFault:
		return record.As(record.WorkerFault, errors.Join(errDiskFault, failure))
	case engineWasDown && now.hasEngine: // It may be back already.
		return record.As(record.WorkerFault, failure)
	default:
		return nil
	}
}

// ready says why the worker is not taking all of its sessions, in words that anybody may read.
func (m *machine) ready() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.offer == nil: // This process is no worker.
		return nil
	case m.diskReady() != nil:
		return errDiskFault
	case m.health.engineDown:
		return errEngineFault
	default:
		return nil
	}
}
