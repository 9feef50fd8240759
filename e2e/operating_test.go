package e2e

import (
	"bufio"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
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

// exchange makes a request on a connection of its own.
func (w *world) exchange(method, url, body string, header http.Header) (status int, answer string) {
	w.tb.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	w.must(err)
	req.Header, req.Close = header, true
	resp, err := http.DefaultClient.Do(req)
	w.must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	w.must(err)
	return resp.StatusCode, string(text)
}

// ping returns the status of a delivery that is signed with secret.
func (w *world) ping(url, secret, id string) int {
	w.tb.Helper()
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("{}"))
	status, _ := w.exchange(http.MethodPost, url+"/webhook", "{}", http.Header{
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
		"X-Github-Event":      {"ping"}, "X-Github-Delivery": {id}, "Content-Type": {"application/json"},
	})
	return status
}

// reload sends SIGHUP, and waits for one more of a line in the log.
func (w *world) reload(p *process, line string) {
	w.tb.Helper()
	before := strings.Count(w.log.String(), line)
	w.must(p.cmd.Process.Signal(syscall.SIGHUP))
	w.waitLog(line, before+1)
}

func (w *world) scrape() string {
	w.tb.Helper()
	w.waitLog("serving metrics", 1)
	_, text := w.exchange(http.MethodGet, regexp.MustCompile(`http://[^"]+/metrics`).FindString(w.log.String()), "", http.Header{})
	return text
}

// refused returns the error of a command that must fail.
func (w *world) refused(args ...string) string {
	w.tb.Helper()
	_, err := w.paddock(args...)
	if err == nil {
		w.tb.Fatalf("paddock %s succeeded", strings.Join(args, " "))
	}
	return err.Error()
}

func TestReload(t *testing.T) {
	t.Parallel()
	const newKey = "sk-made-up-second-key"
	w := newWorld(t, setup{yaml: "metrics_listen: 127.0.0.1:0\nworkers: 2\n" +
		fixer(pause+`; echo "first $(printf %s "$MODEL_KEY" | wc -c)"`, "credentials: [MODEL_KEY]", "sandbox: {mode: none}")})
	service := w.spawn()
	number := w.openLabelled("fix")
	resume := w.paused()

	w.rewrite("first", "second")
	w.rewrite(modelKey, newKey)
	w.rewrite("workers: 2", "wrokers: 3")
	w.reload(service, "reload refused")
	contains(t, w.log.String(), "wrokers is an unknown key")
	contains(t, w.scrape(), "paddock_config_loaded 0")
	equal(t, "a delivery after the refusal", w.ping(service.url, w.hub.WebhookSecret(), "1"), http.StatusNoContent)

	w.rewrite("wrokers", "workers")
	w.rewrite("data_dir: data", "data_dir: elsewhere")
	w.reload(service, `"reloaded"`)
	contains(t, w.log.String(), `"keys":["data_dir","workers"]`, "need a restart")
	contains(t, w.scrape(), "paddock_config_loaded 1")
	w.rewrite("data_dir: elsewhere", "data_dir: data")

	resume()
	w.finished(1)
	contains(t, w.lastComment(number), fmt.Sprint("first ", len(modelKey)))
	number = w.openLabelled("fix")
	w.paused()()
	w.finished(2)
	contains(t, w.lastComment(number), fmt.Sprint("second ", len(newKey)))

	// A refused delivery's id is logged, which shows what the log would do with either key.
	w.ping(service.url, "wrong", newKey+" "+modelKey)
	w.waitLog(`"delivery":"[redacted] [redacted]"`, 1)
}

func TestWebhookSecretIsReplacedWithoutAGap(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "env_file: paddock.env\n"})
	old, fresh := w.hub.WebhookSecret(), rand.Text()
	setVariable := func(line string) { w.must(os.WriteFile(filepath.Join(w.dir, "paddock.env"), []byte(line), 0o600)) }
	setVariable("")
	service := w.spawn()
	answers := func() string { return fmt.Sprint(w.ping(service.url, old, "1"), w.ping(service.url, fresh, "2")) }
	equal(t, "before", answers(), "204 401")

	setVariable("NEW=" + fresh)
	w.rewrite(`"`+old+`"`, `["${NEW}", "`+old+`"]`)
	w.reload(service, `"reloaded"`)
	equal(t, "during", answers(), "204 204")

	w.rewrite(`, "`+old+`"`, "")
	w.reload(service, `"reloaded"`)
	equal(t, "after", answers(), "401 204")

	setVariable("")
	w.reload(service, "reload refused")
	equal(t, "after losing the variable", answers(), "401 204")
}

func TestMetricsAndLogIDs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "metrics_listen: 127.0.0.1:0\n" + fixer(pause+"; git ls-remote origin >refs.txt")})
	url := w.serve()
	w.openLabelled("fix")
	resume := w.paused()
	contains(t, w.scrape(), `paddock_sessions{state="running"} 1`, "paddock_workers 1", "paddock_worker_places 4", "paddock_store_up 1")
	resume()
	session := w.finished(1)
	w.waitIdle() // The job counts and logs the end after it has stored it.
	metrics := w.scrape()
	contains(t, metrics, `paddock_sessions{state="running"} 0`, `paddock_sessions_finished_total{mode="claude",outcome="pr-opened"} 1`,
		`paddock_run_seconds_count{mode="claude"} 1`, `paddock_delivery_seconds_count{code="202"}`, `paddock_decisions_total{verdict="allowed"}`)
	lacks(t, metrics, "acme", `paddock_decisions_total{verdict="allowed"} 0`)
	_, public := w.exchange(http.MethodGet, url+"/metrics", "", http.Header{})
	lacks(t, public, "paddock_sessions")

	for _, message := range []string{"session queued", "agent starting", "run ended", "session finished"} {
		line := regexp.MustCompile(`.*"` + message + `".*`).FindString(w.log.String())
		contains(t, line, `"session":"`+session.ID, `"repo":"acme/widgets"`, `"delivery":"`+w.hub.Deliveries()[1].ID)
	}
}

func TestPauseHoldsNewSessionsAndLogsFollowThem(t *testing.T) {
	w := start(t, "metrics_listen: 127.0.0.1:0\n"+fixer("echo before; "+pause+"; echo after"))
	w.openLabelled("fix")
	resume := w.paused()
	waited, waiting := w.stream("pause", "--wait")
	contains(t, waited(), "1 running")
	w.waitQueued(w.repo, w.openLabelled("fix"))
	resume()
	w.must(waiting.Wait())
	sessions := w.sessions()
	equal(t, "states", fmt.Sprint(sessions[0].State, " ", sessions[1].State), fmt.Sprint(record.Queued, " ", record.Finished))
	contains(t, w.scrape(), "paddock_paused 1", `paddock_sessions{state="queued"} 1`)
	contains(t, w.mustPaddock("__complete", "sessions", "logs", ""), sessions[0].ID+"\tfix on acme/widgets#2, queued\n"+sessions[1].ID)

	line, following := w.stream("sessions", "logs", "-f", sessions[0].ID)
	contains(t, w.mustPaddock("resume"), "resumed")
	equal(t, "while the agent runs", line(), "before")
	w.paused()()
	equal(t, "later", line(), "after")
	equal(t, "at its end", line(), "")
	w.must(following.Wait())
	equal(t, "outcome", w.finished(2).Outcome, roles.Done)
	contains(t, w.mustPaddock("resume"), "was not paused")
}

// stream starts the binary, and returns a function that waits for its next line.
func (w *world) stream(args ...string) (line func() string, cmd *exec.Cmd) {
	w.tb.Helper()
	cmd = exec.CommandContext(w.deadline(), testenv.Paddock(w.tb), append([]string{"--config", w.configPath()}, args...)...)
	stdout, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	lines := bufio.NewScanner(stdout)
	return func() string {
		lines.Scan()
		return lines.Text()
	}, cmd
}

func TestLogsFollowAnAgentThatStartsAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "drain: 1ms\n" + fixer("echo before; "+pause+"; echo after")})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	line, following := w.stream("sessions", "logs", "-f", w.sessions()[0].ID)
	equal(t, "the first launch", line(), "before")
	w.must(service.signal(syscall.SIGTERM))

	w.spawn()
	w.waitTurns(2)
	w.paused()()
	equal(t, "the second launch", line()+line()+" "+line()+" "+line(), "--- turn 2 --- before after")
	w.must(following.Wait())
}
