package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
)

// startJanitor has the service reload the operator's file, which starts the janitor's round.
func (w *world) startJanitor(service *process) {
	w.tb.Helper()
	w.waitIdle() // The janitor spares a repository that a job is using.
	w.must(service.cmd.Process.Signal(syscall.SIGHUP))
}

func (w *world) waitMirrorDeleted(repo *fakehub.Repo) {
	w.tb.Helper()
	w.poll("the mirror to be deleted", func() bool { return !exists(w.mirrorOf(repo)) })
}

// waitExpired returns once retention has deleted the newest session's transcript and bundle.
func (w *world) waitExpired() {
	w.tb.Helper()
	w.waitRecord("the streams to expire", func(s record.Session) bool {
		return slices.Contains(s.Run.Expired, record.TranscriptStream) && slices.Contains(s.Run.Expired, record.BundleStream)
	})
}

func TestRetentionSparesAStrandedWorkspaceUntilItHasAPeriod(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: quickRetries + "retention: {transcripts: 1ms, bundles: 1ms, unpublished: 1ms, mirrors: 1ms}\n" +
		fixer("echo said; echo mended >work.txt; "+pause) + role("quick", "true")})
	other := w.createRepo("acme/other", fakehub.Files{"README.md": "#\n"})
	service, repair := w.failToBundle()
	id := w.finished(1).ID
	repair()
	work := filepath.Join(w.dataDir(), "sessions", id, "work", "work.txt")

	// The end of another repository's mirror shows that the janitor has been round.
	other.Label(writer, other.OpenIssue(writer, "Title", ""), "quick")
	w.finished(2)
	w.startJanitor(service)
	w.waitMirrorDeleted(other)
	equal(t, "the workspace kept", exists(work), true)
	equal(t, "the mirror that it borrows from kept", exists(w.mirrorOf(w.repo)), true)

	w.rewrite("retention: {", "retention: {stranded: 1ms, ")
	w.startJanitor(service)
	w.waitMirrorDeleted(w.repo)
	w.wantLogged(`"key":"retention.stranded"`)
	equal(t, "the workspace kept", exists(work), false)
	contains(t, w.refused("sessions", "export", id), "deleted at the end of its period")
}

func TestPagesSayWhatRetentionHasDeleted(t *testing.T) {
	w := newPages(t, pagesSetup{yaml: "retention: {mirrors: 1h}\n" + fixer("echo said so >&2; echo mended >work.txt", "publish: on-approval")})
	service := w.spawn()
	w.routeTo(service.url)
	w.openLabelled("fix")
	path, viewer := "/sessions/"+w.finished(1).ID, w.as(triager)
	const gone = "deleted at the end of its retention period"
	lacks(t, viewer.get(path+"/transcript").is(t, http.StatusOK, "said so", "Download").body, gone)

	w.rewrite("retention: {", "retention: {transcripts: 1ms, unpublished: 1ms, ")
	w.startJanitor(service)
	w.waitExpired()
	lacks(t, viewer.get(path+"/transcript").is(t, http.StatusOK, "This log was "+gone).body, "Download")
	viewer.get(path+"/transcript.txt").is(t, http.StatusGone, gone)
	viewer.get(path+"/report").is(t, http.StatusOK, "work was "+gone, "never pushed")
	lacks(t, viewer.get(path+"/decisions").is(t, http.StatusOK, "own probe", "Download").body, "This log was")
	viewer.get(path+"/decisions.jsonl").is(t, http.StatusOK, `"probe"`)
}

func TestRetentionSparesUnpublishedWorkUntilItHasAPeriod(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "retention: {transcripts: 1ms, bundles: 1ms, mirrors: 1ms}\n" +
		fixer("echo said; echo mended >work.txt") + role("careful", "echo mended >other.txt", pushes, "publish: on-approval")})
	service := w.spawn()
	number := w.openLabelled("careful")
	waiting := w.finished(1)
	w.openLabelled("fix")
	pushed := w.finished(2)
	w.startJanitor(service)
	w.waitExpired()

	contains(t, w.refused("sessions", "logs", pushed.ID), "deleted at the end of its period")
	contains(t, w.refused("sessions", "export", pushed.ID), "deleted at the end of its period")
	w.mustPaddock("sessions", "logs", "--decisions", pushed.ID)
	contains(t, w.mustPaddock("sessions", "export", waiting.ID), "git bundle")
	report, _ := w.paddock("doctor", "--try-keys=false")
	contains(t, report, "not on GitHub: 1, the latest being "+waiting.ID)
	equal(t, "the mirror that it builds on kept", exists(w.mirrorOf(w.repo)), true)

	w.rewrite("retention: {", "retention: {unpublished: 1ms, ")
	w.startJanitor(service)
	w.waitMirrorDeleted(w.repo)
	w.wantLogged("work that was never published has been deleted")
	contains(t, w.mustPaddock("sessions", "show", waiting.ID), "has since been deleted")
	w.repo.Press(writer, w.checkOf(waiting.ID, "").ID, "publish")
	w.waitFor("a refusal", func() bool { return strings.Contains(w.lastComment(number), "the work was deleted") })
	equal(t, "pull requests", len(w.repo.Pulls()), 1)
}

func TestPaddockDeletesOnlyWhatItMade(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("true")})
	hash, random := strings.Repeat("a", 32), strings.Repeat("A", 26)
	theirs := []string{
		"sessions/notes/today.txt", "sessions/notes.txt", "sessions/presentation/slides", "sessions/mine/work/file",
		"skills/mine/SKILL.md", "skills/README", "skills/old-skills/SKILL.md", "skills/new-2024/SKILL.md",
		"caches/thing/data", "caches/2024/report.tar", "caches/7/notes", "caches/7/draft-20240101", "caches/8",
		"mirrors/2024/notes", "mirrors/7.git/HEAD", "mirrors/project.git/HEAD", "trash/letter.txt", "trials/trial1/results.csv",
	}
	// What an earlier run left, and the name under which it must go.
	own := map[string]string{
		"sessions/222222222222": "work/README.md", "skills/" + hash + ".git": "refs/fetched/a", "skills/old-" + random: "HEAD",
		"caches/7/" + hash + ".tar": "", "mirrors/9.git": "refs/fetched/a", "trash/" + random: "HEAD", "trials/trial123456": "work/file",
	}
	old := time.Now().AddDate(-1, 0, 0)
	write := func(name string) {
		path := filepath.Join(w.dataDir(), name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o700))
		w.must(os.WriteFile(path, []byte("text"), 0o600))
		for ; path != w.dataDir(); path = filepath.Dir(path) {
			w.must(os.Chtimes(path, old, old))
		}
	}
	for _, name := range theirs {
		write(name)
	}
	for name, below := range own {
		write(filepath.Join(name, below))
	}

	service := w.spawn()
	for name := range own {
		w.poll(name+" to be deleted", func() bool { return !exists(filepath.Join(w.dataDir(), name)) })
	}
	w.openLabelled("fix")
	w.finished(1)
	w.startJanitor(service)
	w.poll("the session's mirror to be repacked", func() bool {
		loose, _ := filepath.Glob(filepath.Join(w.mirrorOf(w.repo), "objects", "??"))
		return len(loose) == 0
	})
	// The janitor's git would outlast a kill, and write to the directory as that is removed.
	w.must(service.signal(syscall.SIGTERM))
	w.waitForNoProcesses()
	for _, name := range theirs {
		equal(t, name+" kept", exists(filepath.Join(w.dataDir(), name)), true)
	}
}
