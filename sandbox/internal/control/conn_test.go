package control

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestAnOversizedReplyIsRefusedUnread(t *testing.T) {
	body := strings.NewReader(`{"Code":3}`)
	if _, err := decode[Reply](body, maxMessage+1); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
	if reply, err := decode[Reply](body, uint32(body.Size())); err != nil || reply.Code != 3 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

// Replies come from inside a sandbox.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"Code":137,"Findings":{"Read":{"Succeeded":true},"Visible":"YQ=="}}`), uint16(68))
	f.Fuzz(func(t *testing.T, body []byte, size uint16) {
		_, err := decode[Reply](bytes.NewReader(body), uint32(size))
		if err == nil && (int(size) > len(body) || !json.Valid(body[:size])) {
			t.Errorf("accepted %d bytes of %q", size, body)
		}
	})
}
