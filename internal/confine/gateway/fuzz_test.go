package gateway

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
)

// scripted is a connection that reads from a script and keeps what is written.
type scripted struct {
	net.Conn
	in  *bytes.Reader
	out bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)      { return s.in.Read(p) }
func (s *scripted) Write(p []byte) (int, error)     { return s.out.Write(p) }
func (s *scripted) SetReadDeadline(time.Time) error { return nil }

func FuzzSOCKS(f *testing.F) {
	f.Add([]byte("\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbbrest"))
	f.Add([]byte("\x05\x02\x02\x00\x05\x01\x00\x01\xcb\x00\x71\x07\x00\x50"))
	f.Add([]byte("\x05\x01\x00\x05\x03\x00\x04" + strings.Repeat("\x20", 18)))
	f.Fuzz(func(t *testing.T, data []byte) {
		conn := &scripted{in: bytes.NewReader(data)}
		authority, err := negotiateSOCKS(conn)
		if err != nil {
			return
		}
		if command := data[2+int(data[1])+1]; command != socksConnect {
			t.Errorf("command %d was taken for CONNECT", command)
		}
		request := data[:len(data)-conn.in.Len()]
		port := uint16(request[len(request)-2])<<8 | uint16(request[len(request)-1])
		if endpoint, err := policy.ParseEndpoint(authority, 0); err == nil && endpoint.Port != port {
			t.Errorf("%q asks for port %d, and was read as %v", request, port, endpoint)
		}
	})
}

func FuzzServerName(f *testing.F) {
	hello := &scripted{in: bytes.NewReader(nil)}
	_ = tls.Client(hello, &tls.Config{ServerName: "a.test"}).Handshake()
	f.Add(hello.out.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		conn := &scripted{in: bytes.NewReader(data)}
		c := &client{Conn: conn}
		_, _ = peekServerName(t.Context(), c, time.Second)
		if rest, _ := io.ReadAll(c); !bytes.Equal(rest, data) || conn.out.Len() > 0 {
			t.Errorf("peeking changed the stream, or answered %q", conn.out.Bytes())
		}
	})
}

// messages joins the data frames of a stream into messages, and leaves out one that is unfinished.
func messages(stream []byte) (all []string) {
	var message bytes.Buffer
	for r := bytes.NewReader(stream); ; {
		first, length, err := readFrameHeader(r)
		if err != nil || length > uint64(r.Len()) || first&frameControl != 0 && length > maxControlBytes {
			return all
		}
		if first&frameControl != 0 {
			_, _ = io.CopyN(io.Discard, r, int64(length))
			continue
		}
		if _, _ = io.CopyN(&message, r, int64(length)); first&frameFinal != 0 {
			all = append(all, message.String())
			message.Reset()
		}
	}
}

func FuzzFrameScrubber(f *testing.F) {
	ping := appendFrame(appendFrame(nil, 1, []byte("<"+realKey[:9])), frameFinal|9, []byte(realKey))
	f.Add(appendFrame(ping, frameFinal, []byte(realKey[9:]+">")))
	f.Add(appendFrame(nil, frameFinal|2, bytes.Repeat([]byte(realKey), 5)))
	secrets := secret.NewSet(realKey)
	f.Fuzz(func(t *testing.T, stream []byte) {
		scrubbed, _ := io.ReadAll(newFrameScrubber(bytes.NewReader(stream), secrets))
		sent, got := messages(stream), messages(scrubbed)
		if len(sent) != len(got) {
			t.Fatalf("%q became %q", sent, got)
		}
		for i := range sent {
			if got[i] != secrets.Redact(sent[i]) {
				t.Errorf("%q became %q", sent[i], got[i])
			}
		}
	})
}

func FuzzSwap(f *testing.F) {
	c := credential{value: realKey, placeholder: "HELD"}
	for _, value := range []string{"HELD", "Bearer HELD", basic("a:HELD"), "a HELD b"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		swapped := c.swap(value)
		if swapped == value {
			return
		}
		if secret.NewSet(realKey).Redact(swapped) == swapped {
			t.Errorf("%q became %q, whose echo would not be recognised", value, swapped)
		}
	})
}
