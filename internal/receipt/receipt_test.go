package receipt

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

var update = flag.Bool("update", false, "rewrite testdata") //nolint:gochecknoglobals // Flags are.

const commit = "c0ffee0123456789abcdef0123456789abcdef01"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testKey(n byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
}

func example(edits ...func(*record.Session)) Statement {
	s := &record.Session{ID: "k3x9q2m7"}
	s.Repo, s.Sender, s.Subject = webhook.Repo{ID: 42, Owner: "acme", Name: "widgets"}, webhook.Account{Login: "ada"}, webhook.Subject{Number: 7}
	s.Role = roles.Role{Name: "developer", Agent: roles.Agent{Kind: agent.ClaudeCode, Model: "sonnet"}}
	s.Run = record.Run{
		Checkout: record.Checkout{Branch: "paddock/developer/issue-7", Start: strings.Repeat("5", 40)}, Outcome: roles.Done,
		Agent: agent.Result{Usage: &agent.Usage{}}, Spent: record.Spending{CostUSD: 0.42, Tokens: 51000},
		Token: record.Token{Permissions: tokens.Permissions{tokens.Contents: tokens.Write}},
		Posture: sandbox.Posture{Mode: sandbox.Claude, Rows: []sandbox.Row{{
			Process: "the agent", Area: sandbox.AreaNetwork, Enforced: []string{"reaching any host but GitHub"}, NotEnforced: []string{"reaching GitHub"},
		}}},
		Probes: []sandbox.Probe{{Name: "read a hidden file", Expected: sandbox.Blocked, Observed: sandbox.Blocked}},
	}
	s.Outputs = record.Outputs{ApprovedBy: "grace", Pushed: record.Pushed{Commit: commit, Tree: strings.Repeat("7", 40)}}
	s.Run.Usage = meter.Usage{{Model: "claude-sonnet-4-5", Requests: 9, InputTokens: 48000, OutputTokens: 3000, CostUSD: 0.42}}
	for id, author := range []string{"paddock[bot]", "ada", "linus", "linus"} {
		s.Run.Told = append(s.Run.Told, record.Message{Comment: int64(id), Feedback: record.Feedback{Author: author}})
	}
	s.Role.Verify = []string{"go test ./..."}
	s.Run.Verification = record.Verification{
		Verdict: record.VerifyPassed, Tree: s.Outputs.Pushed.Tree, Commands: record.Commands{{Text: "go test ./...", Output: "ok"}},
		NewTests: record.FailsWithoutChange, Earlier: make([]record.FailedRound, 1),
		Survey: record.Survey{TestFiles: []record.TestFile{{Path: "old_test.go", Status: record.FileChanged}, {Path: "new_test.go", Status: record.FileAdded}}},
	}
	for _, edit := range edits {
		edit(s)
	}
	return New(s, "https://github.com", Digest{SHA256: strings.Repeat("d", 64)}, time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
}

func TestStatementIsPinned(t *testing.T) {
	const path = "testdata/statement.json"
	got := append(must(json.MarshalIndent(example(), "", "  ")), '\n')
	if *update {
		must(0, os.WriteFile(path, got, 0o644))
	}
	if diff := cmp.Diff(string(must(os.ReadFile(path))), string(got)); diff != "" {
		t.Errorf("%s (if a field was only added, run with -update): %s", path, diff)
	}
}

func TestOnlyAPassOnThePushedTreeIsSignedAsOne(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*record.Session)
		want record.VerifyVerdict
	}{
		"as verified":       {func(*record.Session) {}, record.VerifyPassed},
		"another tree":      {func(s *record.Session) { s.Outputs.Pushed.Tree = "other" }, record.VerifyIncomplete},
		"pushed without it": {func(s *record.Session) { s.Run.Verification = record.Verification{} }, record.VerifyIncomplete},
		"failed":            {func(s *record.Session) { s.Run.Verification.Verdict = record.VerifyFailed }, record.VerifyFailed},
		"no commands":       {func(s *record.Session) { s.Role.Verify = nil }, record.VerifyUnconfigured},
	} {
		if got := example(c.edit).Predicate.Verification.Verdict; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOthersVerifyAReceipt(t *testing.T) {
	var envelope struct {
		PayloadType string
		Payload     []byte
		Signatures  []struct{ Sig []byte }
	}
	must(0, json.Unmarshal(must(Sign(t.Context(), example(), testKey(1))), &envelope))

	var statement intoto.Statement
	must(0, protojson.Unmarshal(envelope.Payload, &statement))
	if err := statement.Validate(); err != nil || statement.GetSubject()[0].GetDigest()["gitCommit"] != commit {
		t.Errorf("in-toto reads the subject %v: %v", statement.GetSubject(), err)
	}

	forged := bytes.Replace(envelope.Payload, []byte("grace"), []byte("trudy"), 1)
	for want, payload := range map[string][]byte{"Verified Successfully": envelope.Payload, "Verification Failure": forged} {
		openssl := exec.Command(testenv.Program(t, "openssl"), "pkeyutl", "-verify", "-pubin", "-inkey", "key", "-rawin", "-in", "signed", "-sigfile", "sig")
		openssl.Dir = t.TempDir()
		for name, content := range map[string][]byte{
			"key": must(PublicHalf(testKey(1)).PEM()), "sig": envelope.Signatures[0].Sig,
			"signed": fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(payload), payload),
		} {
			must(0, os.WriteFile(filepath.Join(openssl.Dir, name), content, 0o600))
		}
		if out, _ := openssl.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("openssl says %q, want %q", out, want)
		}
	}
}

func wantError(t *testing.T, name string, err error, reason string) {
	t.Helper()
	if (err == nil) != (reason == "") || !strings.Contains(fmt.Sprint(err), reason) {
		t.Errorf("%s: got the error %v, want %q", name, err, reason)
	}
}

func utf16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

func TestVerify(t *testing.T) {
	signed := func(key byte, edit func(*Statement)) string {
		statement := example()
		edit(&statement)
		return string(must(Sign(t.Context(), statement, testKey(key))))
	}
	same := func(*Statement) {}
	good := signed(1, same)
	edited := func(edit func(*dsse.Envelope)) string {
		var e dsse.Envelope
		must(0, json.Unmarshal([]byte(good), &e))
		edit(&e)
		return string(must(json.MarshalIndent(e, "", "\t")))
	}
	payload := must(json.Marshal(example()))
	forged := base64.StdEncoding.EncodeToString(bytes.Replace(payload, []byte("grace"), []byte("trudy"), 1))
	otherType := must(must(dsse.NewEnvelopeSigner(signer{PublicHalf(testKey(1)), testKey(1)})).SignPayload(t.Context(), "text/plain", payload))

	for name, c := range map[string]struct{ text, reason string }{
		"as printed":        {good, ""},
		"by an earlier key": {signed(2, same), ""},
		"saved by Notepad":  {"\ufeff" + strings.ReplaceAll(edited(func(*dsse.Envelope) {}), "\n", "\r\n"), ""},
		"in UTF-16":         {utf16(good), ""},
		"with no key id":    {edited(func(e *dsse.Envelope) { e.Signatures[0].KeyID = "" }), ""},

		"by a stranger":   {signed(3, same), "by another key"},
		"another payload": {edited(func(e *dsse.Envelope) { e.Payload = forged }), "does not match"},
		"a forged payload beside the real one": {
			`{"payload":"` + forged + `",` + strings.Replace(good[1:], `"payload"`, `"Payload"`, 1), "does not match",
		},
		"its type changed":     {edited(func(e *dsse.Envelope) { e.PayloadType = "text/plain" }), "does not match"},
		"signed as other data": {string(must(json.Marshal(otherType))), "not an in-toto statement"},
		"unsigned":             {edited(func(e *dsse.Envelope) { e.Signatures = nil }), "no signature"},
		"endless signatures":   {edited(func(e *dsse.Envelope) { e.Signatures = make([]dsse.Signature, 17) }), "more than 16"},
		"another statement":    {signed(1, func(s *Statement) { s.Type = "other" }), "not an in-toto statement"},
		"another predicate":    {signed(1, func(s *Statement) { s.PredicateType = "https://slsa.dev/provenance/v1" }), "its predicate is"},
		"no subject":           {signed(1, func(s *Statement) { s.Subject = nil }), "names no commit"},
		"cut short":            {good[:len(good)/2], "not a whole DSSE envelope"},
		"two in one file":      {good + good, "not a whole DSSE envelope"},
		"a bare statement":     {string(payload), "not a whole DSSE envelope"},
		"empty":                {"", "not a whole DSSE envelope"},
	} {
		verified, err := Verify(t.Context(), []byte(c.text), []PublicKey{PublicHalf(testKey(1)), PublicHalf(testKey(2))})
		if wantError(t, name, err, c.reason); err == nil && !cmp.Equal(verified.Statement, example()) {
			t.Errorf("%s: %s", name, cmp.Diff(example(), verified.Statement))
		}
	}
}

func TestCovers(t *testing.T) {
	for id, reason := range map[string]string{
		commit: "", " " + strings.ToUpper(commit) + "\r\n": "",
		example().Predicate.Start: "not covered", example().Subject[1].Digest.GitTree: "not covered",
		commit[:12]: "whole id", "": "whole id", "HEAD": "whole id",
	} {
		wantError(t, id, example().Covers(id), reason)
	}
}

func TestParseKeys(t *testing.T) {
	one, two := string(must(PublicHalf(testKey(1)).PEM())), string(must(PublicHalf(testKey(2)).PEM()))
	for _, text := range []string{one + two, utf16(one + two), "\ufeff" + one + "\n# earlier\n" + two, strings.ReplaceAll("\n"+one+two, "\n", " \r\n  ")} {
		if keys, err := ParseKeys([]byte(text)); err != nil || !cmp.Equal(keys, []PublicKey{PublicHalf(testKey(1)), PublicHalf(testKey(2))}) {
			t.Errorf("%q gives %d keys: %v", text, len(keys), err)
		}
	}
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(testKey(1)))})
	for text, reason := range map[string]string{"": "holds no key", one[:60]: "holds no key", string(private): "private key is not an Ed25519 public key"} {
		_, err := ParseKeys([]byte(text))
		wantError(t, reason, err, reason)
	}
}
