package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// smallDisk is the size of the volume that one of the soak's workers has.
const smallDisk = 256 << 20

// troubles counts what has happened to a soak's machines.
type troubles struct{ kills, storeOutages, engineRestarts, fullDisks int }

// ofWorkers is how many of them can interrupt an agent without counting against it.
func (t troubles) ofWorkers() int { return t.storeOutages + t.engineRestarts + t.fullDisks }

// kill ends a node, which starts again at once or after the others have taken over.
func (s *soak) kill(n *node, outlastLease bool) {
	if n.process == nil {
		return
	}
	s.troubles.kills++
	_ = n.process.signal(syscall.SIGKILL)
	n.process, n.back = nil, time.Now()
	if outlastLease {
		n.back = n.back.Add(2 * s.lease)
	}
}

// nextOutage takes away the store, the engine or a disk, in turn, and returns once that is back.
func (s *soak) nextOutage(outlastLease bool) {
	length := time.Second + time.Duration(s.random.Int64N(int64(s.lease/4)))
	if outlastLease {
		length += s.lease
	}
	switch turn := s.troubles.ofWorkers() % 3; {
	case turn == 1 && s.engine != nil:
		s.troubles.engineRestarts++
		s.engine.Stop(syscall.SIGTERM)
		time.Sleep(length)
		s.engine.Start()
	case turn == 2 && s.smallDisk != "":
		s.troubles.fullDisks++
		s.fillDisk(length)
	default:
		s.troubles.storeOutages++
		restore := testenv.CutOffPostgres(s.tb, string(s.config().Database))
		time.Sleep(length)
		restore()
		s.must(s.db.Close())
		s.db = s.openStore()
	}
}

// fillDisk keeps the small disk full for some time, whatever its worker frees.
func (s *soak) fillDisk(length time.Duration) {
	filler, err := os.Create(filepath.Join(s.smallDisk, "filler"))
	s.must(err)
	block := make([]byte, 1<<20)
	for end := time.Now().Add(length); time.Now().Before(end); {
		if _, err := filler.Write(block); err != nil {
			time.Sleep(100 * time.Millisecond)
		}
	}
	s.must(filler.Close())
	s.must(os.Remove(filler.Name()))
}
