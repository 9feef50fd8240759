package runner_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// BenchmarkTunnelFromASandbox is a download. The target is half of the throughput of a direct one, and more than smokescreen's.
func BenchmarkTunnelFromASandbox(b *testing.B) {
	const size, block = 1 << 30, 1 << 20
	curlInTurn(b, "/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(size))
		data := make([]byte, block)
		for range size / block {
			_, _ = w.Write(data)
		}
	}, func(b *testing.B, median time.Duration) { b.ReportMetric(size/1e6/median.Seconds(), "MB/s") })
}

// BenchmarkNewTunnel is small requests, one after another and each in a tunnel of its own. The target is smokescreen's time.
func BenchmarkNewTunnel(b *testing.B) {
	const tunnels = 2000
	curlInTurn(b, fmt.Sprintf("/[1-%d]", tunnels), func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") },
		func(b *testing.B, median time.Duration) {
			b.ReportMetric(float64(median.Microseconds())/tunnels, "µs/tunnel")
		})
}

// curlInTurn has curl fetch a path from a loopback server: directly, through smokescreen if that is at hand,
// through a gateway in its place, and from a sandbox, which adds its own opening and the init's relay.
func curlInTurn(b *testing.B, path string, site http.HandlerFunc, report func(*testing.B, time.Duration)) {
	testenv.Bubblewrap(b)
	server := httptest.NewServer(site)
	b.Cleanup(server.Close)
	curl := []string{testenv.Program(b, "curl"), "-fsS", "--proxytunnel", "--output", "/dev/null", server.URL + path}
	onHost := func(name, proxy string) testenv.Entrant {
		return testenv.Entrant{Name: name, Report: report, Run: func() error {
			return exec.Command(curl[0], append(curl[1:], "--noproxy", "", "--proxy", proxy)...).Run()
		}}
	}
	entrants := []testenv.Entrant{onHost("baseline-direct", "")}
	if proxy := testenv.Smokescreen(b); proxy != "" {
		entrants = append(entrants, onHost("baseline-smokescreen", proxy))
	}

	const text = "private_hosts: [127.0.0.1]\nroles: {fetcher: {sandbox: {network: {allow: [127.0.0.1]}}}}"
	cfg, err := config.Parse(roles.File{Name: filepath.Join(b.TempDir(), "paddock.yml"), Data: []byte(text)}, func(string) string { return "" })
	if err != nil {
		b.Fatal(err)
	}
	role, _ := cfg.Roles.Get("fetcher")
	job := runner.Job{Role: role, Workspace: runner.Workspace{Dir: b.TempDir(), Throwaway: true}, Decisions: io.Discard}
	inSandbox := func() error {
		var stderr strings.Builder
		result, err := runner.New(runner.SettingsFrom(cfg)).Run(b.Context(), job, sandbox.Cmd{Args: curl, Stderr: &stderr})
		if result.Exit.Code != 0 {
			return fmt.Errorf("curl: %s", &stderr)
		}
		return err
	}
	testenv.InTurn(b, 9, append(entrants, onHost("gateway", serveGateway(b)), testenv.Entrant{Name: "tunnel", Run: inSandbox, Report: report})...)
}

// serveGateway returns the loopback address of a gateway that allows loopback.
func serveGateway(b *testing.B) string {
	rules, err := policy.New(policy.Rules{Allow: []string{"127.0.0.1"}, Private: []string{"127.0.0.1"}}, policy.NewLog(io.Discard))
	if err != nil {
		b.Fatal(err)
	}
	proxy, err := gateway.New(gateway.Config{Policy: rules})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { proxy.Close() })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	go proxy.ServeProxy(listener) //nolint:errcheck // curl would fail
	return listener.Addr().String()
}
