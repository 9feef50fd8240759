package runner_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

func TestPostgresAndRedisLastForTheSession(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it starts Postgres")
	testenv.Program(t, "redis-server")
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(installed) == 0 {
		testenv.Missing(t, "Postgres is not in /usr/lib/postgresql")
	}
	bin := installed[0]
	postgres := fmt.Sprintf(`db: {command: [sh, -ec, '%[1]s/initdb -N -U app /tmp/pg; exec %[1]s/postgres -D /tmp/pg -k /tmp -c jit=off'], ready: %[1]s/pg_isready -h localhost}`, bin)
	const redis = `{command: [redis-server, --save, ""], ready: redis-cli ping}`
	script := fmt.Sprintf(`%s/psql -h localhost -U app -Atc 'select 6*7' postgres; redis-cli incr visits; redis-cli config get dir | tail -1`, bin)

	t.Run("claude", func(t *testing.T) {
		h := newHost(t)
		output, _ := h.sh("services: {"+postgres+", queue: "+redis+"}", script)
		wantText(t, "the output", output, "42\n1\n"+h.job.Workspace.Dir)
	})
	t.Run("container", func(t *testing.T) {
		h := newHost(t)
		base := testenv.Image(t, "redis-server", "redis-cli", bin+"/initdb", bin+"/postgres", bin+"/psql", bin+"/pg_isready",
			filepath.Dir(bin)+"/lib", "/usr/share/postgresql", "/usr/share/zoneinfo")
		queue := derivedImage(t, base, "true", `ENTRYPOINT ["redis-server"]`, `CMD ["--port", "6379"]`, "VOLUME /data", "WORKDIR /data")
		output, _ := h.sh(fmt.Sprintf("sandbox: {mode: container, image: %q}, services: {%s, queue: {image: %s, ready: redis-cli ping}}", base, postgres, queue),
			script+"; redis-cli save")
		wantText(t, "the output", output, "42\n1\n/data\nOK")
		wantText(t, "what is left", testenv.Docker(t, "ps", "--all", "--quiet", "--filter", "ancestor="+queue), "")
	})
}

func TestAServiceHasOnlyItsOwnVariables(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.set("credentials: {KEY: {value: '${KEY}', hosts: [api.example.test]}}")
	output, _ := h.sh(`credentials: KEY, env: {ROLE: x}, services: {db: {command: [sh, -c, 'env >/tmp/e; mv /tmp/e /tmp/env; sleep 600'], ready: test -e /tmp/env, env: {OWN: y}}}`,
		`test -n "$KEY"; cut -d= -f1 /tmp/env | grep -vxE 'PWD|SHLVL|_|RUSTUP_HOME' | sort | xargs`)
	if want := "HOME LANG LOGNAME OWN PATH SHELL TMPDIR USER"; output != want {
		t.Errorf("the service has %s, want %s", output, want)
	}
}

func TestAServiceThatFailsIsReportedWithItsOutput(t *testing.T) {
	t.Parallel()
	for service, want := range map[string][]string{
		`{command: [sh, -c, 'echo port taken; exit 3'], ready: "false"}`:                                 {"db ended before it was ready (exit status 3)", "port taken"},
		`{command: [sh, -c, 'sleep 600 &'], ready: "false"}`:                                             {"(exit status 0)", "stay in the foreground"},
		`{command: [sh, -c, 'echo recovering; sleep 600'], ready: 'echo no answer; false', timeout: 2s}`: {"not ready after 2s", "no answer", "recovering"},
		`{command: [sh, -c, 'sleep 600'], ready: sleep 600, timeout: 1s}`:                                {"not ready after 1s", "never finished"},
		`{command: [absent-server], ready: "false"}`:                                                     {"db ended before it was ready", "absent-server"},
	} {
		t.Run(want[0], func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			r := h.load("agent: {command: [touch, started]}, services: {db: " + service + "}")
			result, err := r.RunAgent(t.Context(), h.job, "", io.Discard)
			for _, part := range want {
				wantText(t, "the failure", result.Agent.Failure, part)
			}
			if err == nil || result.AgentStarted || h.inWorkspace("started") != "absent" {
				t.Errorf("the agent started, or there is no error: %v", err)
			}
		})
	}
}

func TestAServiceThatDiesUnderTheAgentFailsTheRun(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("data/session/work/serve.sh", "echo $$ >/tmp/pid; mkfifo /tmp/stop; read _ </tmp/stop; echo disk full; exit 9")
	h.write("data/session/work/agent.sh", "echo >/tmp/stop; while test -e /proc/$(cat /tmp/pid); do sleep 0.05; done; sleep 0.5")
	result, _ := h.runAgent("agent: {command: [sh, agent.sh]}, services: {db: {command: [sh, serve.sh], ready: test -p /tmp/stop}}")
	wantText(t, "the failure", result.Agent.Failure, "the service db ended early (exit status 9). Its output ends:\ndisk full")
}

func TestPathLeadsAndReplacesNothingOfPaddocks(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for _, name := range []string{"sh", "cat", "env", "only-here"} {
		h.must(os.Chmod(h.write("data/session/work/tools/"+name, "#!/bin/sh\necho planted "+name), 0o755))
	}
	output, _ := h.sh("path: [absent, tools]", "echo real sh; cat")
	wantText(t, "the output", output, "real sh\nplanted cat")

	// An agent from npm is a script that leaves its interpreter to PATH.
	installed := h.write("opt/bin/agent", "#!/usr/bin/env sh\necho real agent $1; cat")
	h.must(os.Chmod(installed, 0o755))
	_, transcript := h.runAgent(fmt.Sprintf("path: tools, agent: {command: [%q, argument]}", installed))
	wantText(t, "the transcript", transcript, "real agent argument\nplanted cat")

	_, err := h.load("path: tools").Run(t.Context(), h.job, sandbox.Cmd{Args: []string{"only-here"}})
	wantText(t, "the error", fmt.Sprint(err), "not found")
}
