package testenv

import (
	"net"
	"os"
	"os/exec"
	"testing"
	"time"
)

// Smokescreen starts Stripe's egress proxy, as a baseline, from the path in PADDOCK_BENCH_SMOKESCREEN. It
// returns the address of a proxy that may reach loopback, or "" if that variable is not set.
func Smokescreen(b *testing.B) (address string) {
	b.Helper()
	program := os.Getenv("PADDOCK_BENCH_SMOKESCREEN")
	if program == "" {
		return ""
	}
	var config net.ListenConfig
	metrics, err := config.ListenPacket(b.Context(), "udp", "127.0.0.1:0") // It would send them to a port of its own choosing.
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { metrics.Close() })
	free, err := config.Listen(b.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	free.Close()
	address = free.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(b.Context(), program, "--listen-ip", "127.0.0.1", "--listen-port", port,
		"--allow-address", "127.0.0.1", "--statsd-address", metrics.LocalAddr().String())
	cmd.Env = []string{}
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
		if err == nil {
			conn.Close()
			return address
		}
		if time.Now().After(deadline) {
			b.Fatalf("smokescreen does not listen: %v", err)
		}
	}
}
