package supervisor

import (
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
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("listen for the gateway's clients: %w", err)
	}
	go func() {
		for {
			client, err := listener.AcceptTCP()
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
