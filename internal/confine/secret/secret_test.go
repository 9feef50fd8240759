package secret_test

import (
	"encoding/base64"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

const key = `sk-made/up+0123456789?>"abcdefghij`

func TestEverySpellingIsFound(t *testing.T) {
	set := secret.NewSet(" "+key+"\n", "")
	spellings := []string{key, url.QueryEscape(key), url.PathEscape(key), `sk-made/up+0123456789?\u003e\"abcdefghij`, `sk-made\/up+0123456789?>\"abcdefghij`}
	for _, before := range []string{"", "a", "ab"} {
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(before+key+"z")), base64.URLEncoding.EncodeToString([]byte(before+key)))
	}
	for _, spelling := range spellings {
		found, err := set.Scan(iotest.OneByteReader(strings.NewReader("(" + spelling[:20] + "\r\n" + spelling[20:] + ")")))
		if got := set.Redact(spelling); !found || err != nil || !strings.Contains(got, secret.Mask) || len(got) > len(secret.Mask)+8 {
			t.Errorf("%s: found is %v (%v), and it is redacted to %s", spelling, found, err, got)
		}
	}
	near := key[1:] + key[:len(key)-1]
	if found, _ := set.Scan(strings.NewReader(near)); found || set.Redact(near) != near {
		t.Errorf("%s was taken for the secret", near)
	}
}

func TestOverlappingSecretsLeaveNothingOfEither(t *testing.T) {
	if got := secret.NewSet("abcdefgh", "efghijkl", "cde").Redact("<abcdefghijkl>"); got != "<[redacted]>" {
		t.Errorf("got %s", got)
	}
}

func TestAWriterHoldsBackOnlyWhatMightBeASecret(t *testing.T) {
	var set secret.Set
	var out strings.Builder
	w := set.Writer(&out)
	set.Add(key)
	for _, step := range [][2]string{{"data: 1\n\n", "data: 1\n\n"}, {"a sk-ma", "a "}, {"ybe ", "sk-maybe "}, {key[:9], ""}, {key[9:] + " sk", "[redacted] "}} {
		out.Reset()
		if _, err := io.WriteString(w, step[0]); err != nil || out.String() != step[1] {
			t.Errorf("writing %q released %q (%v), want %q", step[0], out.String(), err, step[1])
		}
	}
	if err := w.Close(); err != nil || out.String() != "[redacted] sk" {
		t.Errorf("closing left %q: %v", out.String(), err)
	}
}

func TestAStreamThatBreaksOffKeepsItsTail(t *testing.T) {
	broken := func() io.Reader {
		return io.MultiReader(strings.NewReader("a "+key[:30]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	set := secret.NewSet(key)
	if got, err := io.ReadAll(set.Reader(broken())); string(got) != "a " || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("read %q, %v", got, err)
	}
	if _, err := set.Scan(broken()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the scan gave %v", err)
	}
}

func TestACloneGrowsApart(t *testing.T) {
	service := secret.NewSet("first-value")
	session := service.Clone()
	session.Add("second-value")
	const text = "first-value second-value"
	if a, b := service.Redact(text), session.Redact(text); a != "[redacted] second-value" || b != "[redacted] [redacted]" {
		t.Errorf("got %q and %q", a, b)
	}
}

// FuzzStream holds that where a stream is split changes nothing, and that no secret is left in it.
func FuzzStream(f *testing.F) {
	f.Add("abab", "babx", "xababababx abab", uint8(2))
	f.Add(key, "sk", "a "+key+key+" s", uint8(6))
	f.Fuzz(func(t *testing.T, a, b, text string, size uint8) {
		set := secret.NewSet(a, b)
		whole := set.Redact(text)
		var written strings.Builder
		w := set.Writer(&written)
		for chunk := range slices.Chunk([]byte(text), int(size)+1) {
			_, _ = w.Write(chunk)
		}
		_ = w.Close()
		read, _ := io.ReadAll(iotest.OneByteReader(set.Reader(iotest.DataErrReader(strings.NewReader(text)))))
		if written.String() != whole || string(read) != whole {
			t.Fatalf("whole %q, written %q, read %q", whole, written.String(), read)
		}
		for piece := range strings.SplitSeq(whole, secret.Mask) {
			if value := strings.TrimSpace(a); value != "" && strings.Contains(piece, value) {
				t.Errorf("%q is still in %q", value, whole)
			}
		}
	})
}
