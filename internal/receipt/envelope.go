package receipt

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Sign returns the statement's envelope, as one line of JSON.
func Sign(ctx context.Context, statement Statement, key ed25519.PrivateKey) ([]byte, error) {
	payload, err := json.Marshal(statement)
	if err != nil {
		return nil, err
	}
	sealer, err := dsse.NewEnvelopeSigner(signer{PublicHalf(key), key})
	if err != nil {
		return nil, err
	}
	envelope, err := sealer.SignPayload(ctx, payloadType, payload)
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(envelope)
	return append(line, '\n'), err
}

// Verified is a receipt whose signature is good.
type Verified struct {
	Statement
	// Payload is the statement as it was signed, with any field that this release does not know.
	Payload []byte
	KeyID   string
}

// Verify returns what an envelope says, if it is a receipt and one of the keys signed it.
func Verify(ctx context.Context, text []byte, keys []PublicKey) (Verified, error) {
	envelope, err := parseEnvelope(text)
	if err != nil {
		return Verified{}, err
	}
	for _, key := range keys {
		verifier, err := dsse.NewEnvelopeVerifier(key)
		if err != nil {
			return Verified{}, err
		}
		if accepted, payload, err := verifier.VerifyAndDecode(ctx, envelope); err == nil {
			statement, err := parseStatement(envelope.PayloadType, payload)
			return Verified{statement, payload, accepted[0].KeyID}, err
		}
	}
	claimed := envelope.Signatures[0].KeyID
	if claimed == "" || slices.ContainsFunc(keys, func(key PublicKey) bool { id, _ := key.KeyID(); return id == claimed }) {
		return Verified{}, errors.New("its signature does not match, so it has been changed or damaged since it was signed")
	}
	return Verified{}, fmt.Errorf(`its signature is by another key, %.60q; if the key has been replaced, "paddock receipt key --all" prints the earlier ones too`, claimed)
}

// maxSignatures bounds the work, since each one is checked against the whole payload.
const maxSignatures = 16

// parseEnvelope takes the fields by their exact names. A struct would take "Payload" too, and so
// verify another payload than the one that other programs read from the same file.
func parseEnvelope(text []byte) (*dsse.Envelope, error) {
	var fields map[string]json.RawMessage
	var e dsse.Envelope
	err := json.Unmarshal(plainText(text), &fields)
	err = cmp.Or(err, json.Unmarshal(fields["payloadType"], &e.PayloadType), json.Unmarshal(fields["payload"], &e.Payload),
		json.Unmarshal(fields["signatures"], &e.Signatures))
	switch n := len(e.Signatures); {
	case err != nil:
		return nil, errors.New(`it is not a whole DSSE envelope; "paddock receipt show ID" prints one`)
	case n == 0:
		return nil, errors.New("it has no signature")
	case n > maxSignatures:
		return nil, fmt.Errorf("it has more than %d signatures, where Paddock makes one", maxSignatures)
	}
	return &e, nil
}

func parseStatement(kind string, payload []byte) (s Statement, err error) {
	switch {
	case kind != payloadType || json.Unmarshal(payload, &s) != nil || s.Type != statementType:
		err = errors.New("what was signed is not an in-toto statement of Paddock's")
	case s.PredicateType != predicateType:
		err = fmt.Errorf("its predicate is %.100q, and this Paddock reads only %s", s.PredicateType, predicateType)
	case !isCommitID(s.Commit()):
		err = errors.New("it names no commit")
	}
	return s, err
}

// plainText undoes what an editor or PowerShell does on saving: a byte order mark, and UTF-16.
func plainText(saved []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), saved) // What is cut short fails to parse.
	return text
}
