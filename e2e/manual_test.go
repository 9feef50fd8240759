package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// reader is an operator who follows docs/operators/backup.md.
type reader struct {
	*world
	service  *process
	database string
}

func newReader(t *testing.T, database string) *reader {
	t.Helper()
	yaml := noStock + fixer("echo said; echo mended >work.txt")
	if database != "" {
		yaml += "database: " + database + "\n"
	}
	w := newWorld(t, setup{yaml: yaml})
	w.rewrite("data_dir: data\n", "")
	return &reader{w, w.spawn(), database}
}

// follow runs the commands under a heading of the page.
func (r *reader) follow(heading string) {
	r.tb.Helper()
	page, err := os.ReadFile(filepath.Join("..", "docs", "operators", "backup.md"))
	r.must(err)
	steps := regexp.MustCompile("(?s)# " + heading + "\n.*?```sh\n(.*?)\n```").FindSubmatch(page)
	for step := range strings.SplitSeq(string(steps[1]), "\n") {
		switch step {
		case "sudo systemctl stop paddock":
			if r.service.cmd.ProcessState == nil {
				r.must(r.service.signal(syscall.SIGTERM))
			}
		case "sudo systemctl start paddock":
			r.service = r.spawn()
		case "sudo apt install ./paddock_*.deb":
		default:
			if strings.Contains(step, "sudo") {
				r.tb.Fatalf("the test has no stand-in for %q", step)
			}
			cmd := exec.CommandContext(r.deadline(), "sh", "-c", step)
			cmd.Dir = r.dir
			cmd.Env = []string{"PATH=" + filepath.Dir(testenv.Paddock(r.tb)) + ":" + os.Getenv("PATH"), "PADDOCK_DATABASE=" + r.database}
			if out, err := cmd.CombinedOutput(); err != nil {
				r.tb.Fatalf("%s: %v\n%s", step, err, out)
			}
		}
	}
}

func TestManualsBackupAndRestore(t *testing.T) {
	t.Parallel()
	for suffix, locate := range map[string]func(testing.TB) string{"": func(testing.TB) string { return "" }, "on Postgres": testenv.Postgres} {
		t.Run("store "+suffix, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, locate(t))
			r.openLabelled("fix")
			saved := r.finished(1)
			r.follow(strings.TrimSpace("Backup " + suffix))
			r.openLabelled("fix")
			r.finished(2)

			r.follow(strings.TrimSpace("Restore " + suffix))
			equal(t, "sessions", len(r.sessions()), 1)
			contains(t, r.mustPaddock("sessions", "logs", saved.ID), "said")
			contains(t, r.mustPaddock("sessions", "export", saved.ID), "git bundle")
			r.openLabelled("fix")
			equal(t, "outcome", r.finished(2).Outcome, roles.PROpened)

			refusal := map[bool]string{true: "exists; name a new file", false: "pg_dump"}[suffix == ""]
			contains(t, r.refused("backup", "paddock-backup.db"), refusal)
		})
	}
}

func TestManualsUpgradeLosesNoSession(t *testing.T) {
	t.Parallel()
	r := newReader(t, "")
	r.openLabelled("fix")
	r.waitRecord("the session to be queued", func(record.Session) bool { return true })
	r.follow("Upgrading")
	equal(t, "outcome", r.finished(1).Outcome, roles.PROpened)
	equal(t, "turns", r.turns(), 1)
	info, err := os.Stat(filepath.Join(r.dir, "before-upgrade.db"))
	r.must(err)
	equal(t, "the backup's mode", info.Mode().Perm(), 0o600)
}
