package wire

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func pair(t *testing.T) (client, server *Conn) {
	t.Helper()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	client, server = NewConn(os.NewFile(uintptr(fds[0]), "client")), NewConn(os.NewFile(uintptr(fds[1]), "server"))
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func TestAMessageArrivesWholeWithItsFiles(t *testing.T) {
	client, server := pair(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	// Larger than the socket's buffer, and not UTF-8.
	sent := Request{Op: Call, Dir: "/caf\xe9", Args: []string{"bash", "", strings.Repeat("x", 1<<20)}, Env: []string{"A=b"}}
	go func() {
		defer w.Close()
		_ = client.Send(sent, w)
	}()
	got, files, err := server.Receive()
	if diff := cmp.Diff(sent, got); err != nil || diff != "" || len(files) != 1 {
		t.Fatalf("error %v, %d files, %.200s", err, len(files), diff)
	}
	_, _ = files[0].WriteString("through")
	CloseAll(files)
	if text, _ := io.ReadAll(r); string(text) != "through" {
		t.Errorf("the pipe carried %q", text)
	}
}

func TestABadMessageIsRefused(t *testing.T) {
	framed := func(body []byte) []byte { return append([]byte{0, 0, 0, byte(len(body))}, body...) }
	for name, test := range map[string]struct {
		sent []byte
		want error
	}{
		"too large":    {[]byte{0xff, 0, 0, 0}, errTooLarge},
		"cut short":    {framed(encoded(Request{Op: Call})[:10]), errMalformed},
		"with a tail":  {framed(append(encoded(Request{Op: Call}), 0)), errMalformed},
		"with a NUL":   {framed(encoded(Request{Op: Call, Dir: "/a.key\x00.md"})), errMalformed},
		"a lying list": {framed(append(encoded(Request{Op: Call})[:9], 0, 1, 0, 0)), errMalformed},
	} {
		client, server := pair(t)
		_, _ = client.socket.Write(test.sent)
		if _, _, err := server.Receive(); !errors.Is(err, test.want) {
			t.Errorf("%s: %v, want %v", name, err, test.want)
		}
	}
}

func encoded(message interface{ encode(*encoder) }) []byte {
	var e encoder
	message.encode(&e)
	return e
}

// FuzzDecode requires that whatever is accepted has only that one spelling.
func FuzzDecode(f *testing.F) {
	f.Add(encoded(Request{Op: Call, Dir: "/work", Args: []string{"bash", "-c", "true"}, Env: []string{"A=b"}}))
	f.Add(encoded(Request{Op: Signal, Signal: 15}))
	f.Add(encoded(Reply{Code: 1, Complaint: "no", Path: "/bin/sh", Args: []string{"sh"}}))
	f.Fuzz(func(t *testing.T, body []byte) {
		if request, err := decodeRequest(body); err == nil && !bytes.Equal(encoded(request), body) {
			t.Errorf("%q decodes to %+v, which encodes otherwise", body, request)
		}
		if reply, err := decodeReply(body); err == nil && !bytes.Equal(encoded(reply), body) {
			t.Errorf("%q decodes to %+v, which encodes otherwise", body, reply)
		}
	})
}
