package control

import (
	"bytes"
	"encoding/gob"
	"strings"
	"testing"
)

func encodedReply(tb testing.TB) []byte {
	tb.Helper()
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(Reply{Code: 3, Findings: &Findings{Visible: []byte("seen")}}); err != nil {
		tb.Fatal(err)
	}
	return body.Bytes()
}

func TestAnOversizedReplyIsRefusedUnread(t *testing.T) {
	body := bytes.NewReader(encodedReply(t))
	if _, err := decode[Reply](body, maxMessage+1); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
	if reply, err := decode[Reply](body, uint32(body.Size())); err != nil || reply.Code != 3 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

// Replies come from inside a sandbox.
func FuzzDecode(f *testing.F) {
	f.Add(encodedReply(f))
	f.Fuzz(func(t *testing.T, body []byte) {
		reply, err := decode[Reply](bytes.NewReader(body), uint32(len(body)))
		if err == nil && reply.Findings != nil && len(reply.Findings.Visible) > len(body) {
			t.Errorf("%d bytes decoded to %d", len(body), len(reply.Findings.Visible))
		}
	})
}
