package gateway

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// BenchmarkTunnel downloads through the session's Unix socket, beside plain loopback TCP.
func BenchmarkTunnel(b *testing.B) {
	const block = 1 << 20
	w := newWorld(b, setup{rules: allowing("a.test")})
	server := w.serveTCP("19", func(c *net.TCPConn) {
		for data := make([]byte, block); ; {
			if _, err := c.Write(data); err != nil {
				return
			}
		}
	})
	socket := filepath.Join(testenv.ShortDir(b), "socket")
	listener := must(net.Listen("unix", socket))
	go w.gateway.Serve(listener) //nolint:errcheck // a dial would fail
	download := func(b *testing.B, conn net.Conn) {
		defer conn.Close()
		b.SetBytes(block)
		for data := make([]byte, block); b.Loop(); {
			must(io.ReadFull(conn, data))
		}
	}
	b.Run("baseline-direct", func(b *testing.B) { download(b, must(net.Dial("tcp", server))) })
	b.Run("gateway", func(b *testing.B) {
		conn := must(net.Dial("unix", socket))
		fmt.Fprint(conn, "CONNECT a.test:19 HTTP/1.1\r\nHost: x\r\n\r\n")
		download(b, conn)
	})
}

// direct returns a client that reaches the sites without the gateway.
func (w *world) direct() *http.Client {
	transport := &http.Transport{DialContext: w.dial, TLSClientConfig: &tls.Config{RootCAs: w.roots}}
	w.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func fetch(b *testing.B, client *http.Client, url, key string) int64 {
	req := must(http.NewRequest(http.MethodGet, url, nil))
	req.Header.Set("X-Api-Key", key)
	resp := must(client.Do(req)) //nolint:bodyclose // on the next line
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		b.Fatal(resp.Status)
	}
	return must(io.Copy(io.Discard, resp.Body))
}

// BenchmarkInjectedRequest times a request on a warm connection.
func BenchmarkInjectedRequest(b *testing.B) {
	w := newWorld(b, setup{Config: withKey("api.test"), site: func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != realKey {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(make([]byte, 1024))
	}})
	measure := func(client *http.Client, key string) func(*testing.B) {
		return func(b *testing.B) {
			fetch(b, client, "https://api.test", key)
			var took []time.Duration
			for b.Loop() {
				start := time.Now()
				fetch(b, client, "https://api.test", key)
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
		}
	}
	b.Run("baseline-direct", measure(w.direct(), realKey))
	b.Run("gateway", measure(w.client, w.placeholder("KEY")))
}

// BenchmarkDownload reports how far a gibibyte raises the memory that the process holds, which
// includes the client's and the server's.
func BenchmarkDownload(b *testing.B) {
	const size = 1 << 30
	block := make([]byte, 1<<20)
	for i := range block {
		block[i] = byte(i * i >> 5)
	}
	w := newWorld(b, setup{Config: withKey("api.test"), rules: allowing("a.test"), site: func(w http.ResponseWriter, _ *http.Request) {
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	}})
	measure := func(client *http.Client, url string) func(*testing.B) {
		return func(b *testing.B) {
			b.SetBytes(size)
			peak := watchGrowth()
			for b.Loop() {
				if got := fetch(b, client, url, w.placeholder("KEY")); got != size {
					b.Fatalf("got %d bytes", got)
				}
			}
			b.ReportMetric(float64(peak())/(1<<20), "grown-MiB")
		}
	}
	b.Run("baseline-direct", measure(w.direct(), "https://a.test"))
	b.Run("tunnel", measure(w.client, "https://a.test"))
	b.Run("scrubbed", measure(w.client, "https://api.test"))
}

// watchGrowth samples the memory held from the system until peak is called.
func watchGrowth() (peak func() int64) {
	held := func() int64 {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(samples)
		return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
	}
	runtime.GC()
	debug.FreeOSMemory()
	ctx, stop := context.WithCancel(context.Background())
	start, result := held(), make(chan int64)
	go func() {
		most := start
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			most = max(most, held())
		}
		result <- most - start
	}()
	return func() int64 {
		stop()
		return <-result
	}
}
