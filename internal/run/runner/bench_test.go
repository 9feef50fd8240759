package runner_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// BenchmarkTunnelFromASandbox has curl download through the init's relay and the gateway, beside the
// same curl on the host's loopback. The target is half of the baseline's throughput.
func BenchmarkTunnelFromASandbox(b *testing.B) {
	const size, block = 1 << 30, 1 << 20
	testenv.Bubblewrap(b)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(size))
		data := make([]byte, block)
		for range size / block {
			_, _ = w.Write(data)
		}
	}))
	b.Cleanup(server.Close)
	curl := []string{testenv.Program(b, "curl"), "-fsS", "--output", "/dev/null", server.URL}
	throughput := func(b *testing.B, median time.Duration) { b.ReportMetric(size/1e6/median.Seconds(), "MB/s") }
	direct := func() error { return exec.Command(curl[0], append(curl[1:], "--noproxy", "*")...).Run() }

	const text = "private_hosts: [127.0.0.1]\nroles: {fetcher: {sandbox: {network: {allow: [127.0.0.1]}}}}"
	cfg, err := config.Parse(roles.File{Name: filepath.Join(b.TempDir(), "paddock.yml"), Data: []byte(text)}, func(string) string { return "" })
	if err != nil {
		b.Fatal(err)
	}
	role, _ := cfg.Roles.Get("fetcher")
	job := runner.Job{Role: role, Workspace: runner.Workspace{Dir: b.TempDir(), Throwaway: true}}
	tunnelled := func() error {
		var stderr strings.Builder
		result, err := runner.New(runner.SettingsFrom(cfg)).Run(b.Context(), job, sandbox.Cmd{Args: append(curl, "--proxytunnel"), Stderr: &stderr})
		if result.Exit.Code != 0 {
			return fmt.Errorf("curl: %s", &stderr)
		}
		return err
	}
	testenv.InTurn(b, 9,
		testenv.Entrant{Name: "baseline-direct", Run: direct, Report: throughput},
		testenv.Entrant{Name: "tunnel", Run: tunnelled, Report: throughput})
}
