package e2e

import (
	"bytes"
	"database/sql"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestCorruptPageFailsReadinessAndTheDoctor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: noStock + fixer("true")})
	w.mustPaddock("resume")
	path := filepath.Join(w.dataDir(), "paddock.db")
	db, err := sql.Open("sqlite", path)
	w.must(err)
	var offset int64
	w.must(errors.Join(db.QueryRow(`SELECT (rootpage - 1) * 4096 FROM sqlite_schema WHERE name = 'river_job'`).Scan(&offset), db.Close()))
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	w.must(err)
	_, err = file.WriteAt(bytes.Repeat([]byte{0xa5}, 4096), offset)
	w.must(errors.Join(err, file.Close()))

	url := w.spawnOnly("web").url
	w.poll("the service not to be ready", func() bool { return w.status(http.MethodGet, url+"/readyz") == http.StatusServiceUnavailable })
	contains(t, w.examine(), "fail store", "corrupt page", "restore a backup")
}

func TestEmptiedStoreIsRefusedUntilItIsRestoredOrGivenUp(t *testing.T) {
	t.Parallel()
	r := newReader(t, "")
	r.openLabelled("fix")
	r.finished(1)
	r.follow("Backup")
	data := filepath.Join(r.dir, "paddock-data")
	empty := func() {
		r.must(r.service.signal(syscall.SIGTERM))
		r.must(os.Truncate(filepath.Join(data, "paddock.db"), 0))
	}

	empty()
	for _, command := range [][]string{{"serve"}, {"sessions", "list"}, {"backup", "empty.db"}} {
		contains(t, r.refused(command...), "paddock.db is empty", "restore a backup")
	}
	contains(t, r.examine(), "fail store", "paddock.db is empty")
	r.follow("Restore")
	equal(t, "sessions after a restore", len(r.sessions()), 1)

	empty()
	r.follow("A damaged store")
	equal(t, "sessions of a new store", len(r.sessions()), 0)
	equal(t, "readiness", r.status(http.MethodGet, r.service.url+"/readyz"), http.StatusOK)
}
