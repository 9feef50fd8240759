package service

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// connect returns both ends of a new connection.
func connect(t *testing.T, l net.Listener) (client, server net.Conn) {
	t.Helper()
	client, err := net.Dial("tcp", l.Addr().String())
	if err == nil {
		server, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return client, server
}

func listen(t *testing.T, l *guardedListener) net.Listener {
	t.Helper()
	t.Parallel()
	var err error
	if l.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func TestOldestConnectionMakesRoom(t *testing.T) {
	evictions := 0
	l := listen(t, &guardedListener{most: 2, stall: time.Minute, evicted: func() { evictions++ }})
	oldest, _ := connect(t, l)
	_, brief := connect(t, l)
	brief.Close()
	_, kept := connect(t, l)
	if evictions != 0 {
		t.Fatal("a connection was closed although another had left")
	}
	connect(t, l)
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || evictions != 1 {
		t.Errorf("got %v after %d evictions, want the oldest connection's end", err, evictions)
	}
	if _, err := kept.Write([]byte("x")); err != nil {
		t.Error(err)
	}
}

func TestClientThatStopsReadingIsGivenUp(t *testing.T) {
	_, server := connect(t, listen(t, &guardedListener{most: 2, stall: 50 * time.Millisecond}))
	var err error
	for part := make([]byte, 1<<20); err == nil; {
		_, err = server.Write(part)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}
