package e2e

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// BenchmarkAudit runs the commands on a history, in SQLite and then in the Postgres to which it is imported.
func BenchmarkAudit(b *testing.B) {
	for _, size := range []struct {
		name     string
		sessions int
	}{{"baseline-10000-sessions", 10_000}, {"100000-sessions", 100_000}} {
		b.Run(size.name, func(b *testing.B) {
			w := newWorld(b, setup{})
			w.fillHistory(size.sessions)
			reports := func(database string) {
				for _, report := range [][2]string{{"spend", "spend --by repo,model --csv"}, {"list", "sessions list --csv"}, {"decisions", "sessions list --decisions"}} {
					b.Run(database+"/"+report[0], func(b *testing.B) {
						for b.Loop() {
							w.measure(b, report[1])
						}
					})
				}
			}
			reports("sqlite")
			b.Run("import", func(inner *testing.B) {
				for inner.Loop() {
					inner.StopTimer()
					w.configure(setup{yaml: databaseKey(testenv.Postgres(b))})
					inner.StartTimer()
					w.measure(inner, "import data/paddock.db")
				}
			})
			reports("postgres")
		})
	}
}

// measure runs a command with no deadline, and reports its own time on a processor and its peak memory.
func (w *world) measure(b *testing.B, command string) {
	var stderr strings.Builder
	cmd := exec.CommandContext(b.Context(), testenv.Paddock(b), strings.Fields(command)...)
	cmd.Dir, cmd.Stderr = w.dir, &stderr
	if err := cmd.Run(); err != nil {
		b.Fatal(err, stderr.String())
	}
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
}

// fillHistory stores a year of sessions in 1,000 repositories. Each has a record with every field set, and 20 decisions.
func (w *world) fillHistory(sessions int) {
	w.mustPaddock("resume") // It makes the store.
	db, err := sql.Open("sqlite", filepath.Join(w.dataDir(), "paddock.db")+"?_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)")
	w.must(err)
	defer db.Close()
	args := []any{sessions}
	for _, part := range []string{"request", "run", "outputs"} {
		text, err := os.ReadFile(filepath.Join("..", "internal", "record", "testdata", part+".json"))
		w.must(err)
		args = append(args, string(text))
	}
	_, err = db.Exec(`
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
		INSERT INTO sessions (id, installation, repo_id, repo, number, role, mode, state, created_at, chain, issue, opened, request, run, outputs)
		SELECT 's' || i, 1, i % 1000, 'acme/r' || (i % 1000), i, 'fix', 'claude', 'finished', 1767225600000 + i * (31536000000 / $1), 's' || i, i, i + 1,
		       json($2), json($3), json($4) FROM n`, args...)
	w.must(err)
	decision := `{"time":"2026-01-01T00:00:00Z","action":"net:connect","target":"proxy.golang.org:443","allowed":true,"rule":"network.allow: @go"}` + "\n"
	_, err = db.Exec(`INSERT INTO chunks SELECT id, 'decisions', 0, $1 FROM sessions`, []byte(strings.Repeat(decision, 20)))
	w.must(err)
	_, err = db.Exec(`INSERT INTO merges SELECT repo_id, opened, 'ann' FROM sessions WHERE number % 3 = 0;
		INSERT INTO bills SELECT id, '{"sender":"ann","items":[{"model":"big","cost_usd":0.5,"tokens":9000},{"model":"small","cost_usd":0.01,"tokens":800}]}' FROM sessions`)
	w.must(err)
}
