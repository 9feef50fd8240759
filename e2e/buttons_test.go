package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/text/report"
)

func TestRerunWorksFromTheCheckAndFromTheSuite(t *testing.T) {
	w := start(t, fixer("true"))
	w.openLabelled("fix")
	check := w.checkOf(w.finished(1).ID, "")
	w.repo.Rerun(triager, check.ID)
	w.wantIgnored(1, "triager does not have write access")
	w.repo.Rerun(writer, check.ID)
	w.finished(2)
	w.repo.RerunSuite(writer, check.HeadSHA)
	equal(t, "subject", w.finished(3).Number, 1)
}

func TestButtonOfAnUnknownSessionGetsAnAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo mended >work.txt", "publish: on-approval")})
	service := w.spawn()
	w.openLabelled("fix")
	session := w.finished(1).ID
	before := w.checkOf(session, "")
	w.must(service.signal(syscall.SIGTERM))
	w.rewrite("data_dir: data", "data_dir: new")
	w.spawn()

	w.repo.Press(writer, before.ID, report.PublishAction)
	w.repo.Rerun(writer, before.ID)
	w.waitIdle()
	after := w.checkOf(session, "")
	equal(t, "answers", strings.Count(after.Summary, "no longer knows this session"), 1)
	equal(t, "the report stays", strings.HasSuffix(after.Summary, before.Summary) && after.Text == before.Text, true)
	equal(t, "conclusion", after.Conclusion, before.Conclusion)
}

func TestAdminAllowsTheListedHostsForOneRun(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "reached", r.Host) }))
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	script := `for host in wanted beyond; do curl -s --noproxy "" "http://$host.localhost:` + port + `/"; done`
	w := start(t, "private_hosts: [wanted.localhost, beyond.localhost]\nceiling: {hosts: [wanted.localhost]}\n"+fixer(script))
	number := w.openLabelled("fix")
	first := w.checkOf(w.finished(1).ID, "")
	contains(t, first.Text, "wanted.localhost", "beyond.localhost", "ceiling")

	w.repo.Press(writer, first.ID, report.AllowAction)
	w.waitFor("a notice", func() bool { return len(w.repo.Issue(number).Comments) == 2 })
	contains(t, w.lastComment(number), "only a repository admin")

	w.repo.Press(admin, first.ID, report.AllowAction)
	granted := w.checkOf(w.finished(2).ID, "")
	contains(t, granted.Summary, "**Allowed for this run only:** `wanted.localhost", "by `admin`")
	contains(t, w.lastComment(number), "reached wanted.localhost")
	lacks(t, w.lastComment(number), "reached beyond")
	equal(t, "buttons once nothing grantable was refused", len(granted.Actions), 0)

	w.repo.Rerun(writer, granted.ID)
	again := w.checkOf(w.finished(3).ID, "")
	lacks(t, again.Summary, "Allowed for this run only")
	lacks(t, w.lastComment(number), "reached")
	equal(t, "buttons", len(again.Actions), 1)
}
