package supervisor

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// acceptPause is the wait after a failed accept, which means that descriptors have run out for now.
const acceptPause = 50 * time.Millisecond

type halfCloser interface {
	io.ReadWriter
	CloseWrite() error
}

func startRelay(relay control.Relay) error {
	address, err := netip.ParseAddrPort(relay.Address)
	if err != nil {
		return err
	}
	// Keep-alives are of no use on loopback, and cost four system calls for each tunnel.
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp4", address.String())
	if err != nil {
		return fmt.Errorf("listen for the gateway's clients: %w", err)
	}
	go func() {
		for {
			client, err := listener.(*net.TCPListener).AcceptTCP()
			if err != nil {
				time.Sleep(acceptPause)
				continue
			}
			go forward(client, relay.Socket)
		}
	}()
	return nil
}

func forward(client *net.TCPConn, socket string) {
	defer client.Close()
	gateway, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
	if err != nil {
		return
	}
	defer gateway.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		copyStream(gateway, client)
	}()
	copyStream(client, gateway)
	<-sent
}

// copyStream copies one direction and passes its end on. Each side learns of a failure from its own socket.
func copyStream(dst, src halfCloser) {
	_, _ = io.Copy(dst, src)
	_ = dst.CloseWrite()
}
