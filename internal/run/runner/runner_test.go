package runner_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

const keyedRole = "credentials: [KEY], "

func (h *host) addKey(hostPort string) {
	h.set(`credentials: {KEY: {value: "${KEY}", hosts: [%q]}}`, hostPort)
}

// commandAgent is the part of a role that runs script as its agent.
func commandAgent(script string) string { return fmt.Sprintf("agent: {command: [sh, -c, %q]}", script) }

// writerFunc lets a test act on output as it comes.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestWhatASessionGets(t *testing.T) {
	t.Setenv("STRAY", "from the host")
	h := newHost(t)
	h.joinGitHub()
	h.addKey("model.example")
	result, _ := h.runAgent(keyedRole + "env: {CI: 'true'}, shell: /bin/sh, " + commandAgent(`cat; echo; touch ~/a $TMPDIR/b && env`))
	wantText(t, "the failure", result.Agent.Failure, "")
	for _, want := range []string{
		"Fix the fence.\n", "\nPWD=" + h.job.Workspace.Dir, "\nCI=true", "\nSHELL=/bin/sh", "\nKEY=", "\nGH_TOKEN=", "\nHTTPS_PROXY=", "\nSSL_CERT_FILE=",
		"\nGIT_AUTHOR_NAME=paddock[bot]", "\nPADDOCK_ROLE=tester", "\nPADDOCK_REPO=acme/farm", "\nPADDOCK_NUMBER=1", "\nPADDOCK_BRANCH=paddock/tester/issue-1",
	} {
		wantText(t, "the summary", result.Agent.Summary, want)
	}
	if strings.Contains(result.Agent.Summary, "STRAY") || result.Agent.Usage != nil {
		t.Errorf("got %+v, want nothing of the host's and no usage", result.Agent)
	}
}

func TestASandboxUsesASecretThatItCannotSee(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	h := newHost(t)
	site := h.serveSite(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "valid=%t echo=%s\n", r.Header.Get("X-Api-Key") == realKey, r.Header.Get("X-Api-Key"))
	}))
	h.addKey(site)
	h.write("data/key", realKey)
	// Run does not redact, so this is all that the sandbox can find.
	got, _ := h.sh(keyedRole, `curl -fsS -H "X-Api-Key: $KEY" https://`+site+`
		cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true
		find `+h.dir+` /tmp /run /var /home -type f -size -1024k -not -path '/home/*/*' -exec cat {} + 2>/dev/null || true`)
	for _, want := range []string{"valid=true", "PADDOCK_ROLE=tester", "BEGIN CERTIFICATE"} {
		if !strings.Contains(got, want) {
			t.Errorf("the search did not even find %q", want)
		}
	}
	if strings.Contains(got, realKey) || strings.Contains(got, "PRIVATE KEY") {
		t.Error("the sandbox found a secret")
	}
}

func TestOutputHoldsNoSecretInAnyMode(t *testing.T) {
	t.Parallel()
	encoded := base64.StdEncoding.EncodeToString([]byte(realKey))[:24]
	for _, mode := range []sandbox.Mode{sandbox.None, sandbox.Claude} {
		h := newHost(t)
		h.addKey("model.example")
		h.write("data/session/work/committed", realKey)
		result, transcript := h.runAgent(fmt.Sprintf("%ssandbox: {mode: %s}, %s", keyedRole, mode,
			commandAgent(`echo "start $KEY"; cat committed >&2; base64 committed; head -c 9 committed; echo noise >&2; tail -c +10 committed; exit 1`)))
		wantText(t, "the failure", result.Agent.Failure, "status 1")
		for _, output := range []string{result.Agent.Summary, transcript} {
			if !strings.Contains(output, "start ") || strings.Contains(output, realKey[9:]) || strings.Contains(output, encoded) {
				t.Errorf("mode %s gave %q", mode, output)
			}
		}
	}
}

func TestAContradictedProbeStopsTheRun(t *testing.T) {
	t.Parallel()
	for note, wantErr := range map[string]error{"harmless": nil, realKey: sandbox.ErrContradicted} {
		h := newHost(t)
		h.addKey("model.example")
		r := h.load(keyedRole + "env: {NOTE: " + note + "}, " + commandAgent("echo yes >ran"))
		result, err := r.RunAgent(t.Context(), h.job, "", io.Discard)
		if !errors.Is(err, wantErr) || len(result.Probes) == 0 || (h.inWorkspace("ran") == "yes") != (wantErr == nil) {
			t.Errorf("%s: error %v, probes %+v, ran: %s", note, err, result.Probes, h.inWorkspace("ran"))
		}
		if wantErr != nil {
			wantText(t, "the failure", result.Agent.Failure, "look for real secrets")
		}
	}
}

func TestDecisionsArriveAsTheyAreMade(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	h := newHost(t)
	var lines []string
	h.job.Decisions = writerFunc(func(line []byte) {
		lines = append(lines, string(line))
		h.write("data/session/work/heard", fmt.Sprint(len(lines)))
	})
	got, _ := h.sh("", "curl -s http://refused.invalid/ >/dev/null; cat heard")
	if got != "2" || len(lines) != 2 {
		t.Fatalf("the command saw %s of the decisions %q", got, lines)
	}
	wantText(t, "the first decision", lines[0], `"probe":true`)
	wantText(t, "the second decision", lines[1], "refused.invalid")
}

func TestAnAgentThatDoesNotFinish(t *testing.T) {
	t.Parallel()
	t.Run("timeout", func(t *testing.T) {
		t.Parallel()
		result, _ := newHost(t).runAgent("timeout: 1s, " + commandAgent("sleep 600"))
		if !result.TimedOut || !strings.Contains(result.Agent.Failure, "stopped after 1s") {
			t.Errorf("got %+v", result)
		}
	})
	t.Run("cancel", func(t *testing.T) {
		t.Parallel()
		h := newHost(t)
		r := h.load(commandAgent("echo begun; sleep 600"))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result, err := r.RunAgent(ctx, h.job, "", writerFunc(func([]byte) { cancel() }))
		if !errors.Is(err, context.Canceled) || result.TimedOut || result.Agent.Summary != "begun" {
			t.Errorf("got %v and %+v", err, result.Agent)
		}
	})
	t.Run("not installed", func(t *testing.T) {
		t.Parallel()
		h := newHost(t)
		r := h.load("agent: {command: [no-such-agent]}")
		result, err := r.RunAgent(t.Context(), h.job, "", io.Discard)
		if !errors.Is(err, exec.ErrNotFound) || !strings.Contains(result.Agent.Failure, "install the agent") {
			t.Errorf("got %v and %+v", err, result.Agent)
		}
	})
}

func TestAnOfflineRunHasNoNetworkAndNoneOfTheRole(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.joinGitHub()
	h.addKey("model.example")
	r := h.load(keyedRole + "env: {CI: 'true'}")
	var env strings.Builder
	_, err := r.RunOffline(t.Context(), h.job, sandbox.Cmd{Args: []string{"env"}, Stdout: &env})
	h.must(err)
	wantText(t, "the environment", env.String(), "GIT_COMMITTER_NAME=paddock[bot]")
	for _, name := range []string{"KEY=", "CI=", "GH_TOKEN=", "PROXY="} {
		if strings.Contains(env.String(), name) {
			t.Errorf("it has %s", name)
		}
	}
}

func TestTheKeyInACAFileStaysOutside(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	_, root := testenv.ServeTLS(t, http.NotFoundHandler())
	h.set("ca_file: %s", h.write("ca.pem", string(root)+"-----BEGIN PRIVATE KEY-----\nbWFkZSB1cA==\n-----END PRIVATE KEY-----\n"))
	if got, _ := h.sh("", `cat "$SSL_CERT_FILE"`); !strings.Contains(got, string(root)) || strings.Contains(got, "PRIVATE KEY") {
		t.Error("the sandbox's roots must have the operator's certificate and not its key")
	}
}
