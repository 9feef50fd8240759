package receipt

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

const pemType = "PUBLIC KEY"

// PublicKey verifies receipts. It is a [dsse.Verifier].
type PublicKey ed25519.PublicKey

// PublicHalf returns the key that verifies what a private one signs.
func PublicHalf(key ed25519.PrivateKey) PublicKey { return PublicKey(key.Public().(ed25519.PublicKey)) }

// KeyID returns the key's fingerprint, as "SHA256:…".
func (k PublicKey) KeyID() (string, error) { return dsse.SHA256KeyID(k.Public()) }

// Public returns the key as the standard library's type.
func (k PublicKey) Public() crypto.PublicKey { return ed25519.PublicKey(k) }

// Verify returns an error unless the key made the signature.
func (k PublicKey) Verify(_ context.Context, data, signature []byte) error {
	return ed25519.VerifyWithOptions(ed25519.PublicKey(k), data, signature, &ed25519.Options{})
}

// PEM returns the key in the form that OpenSSL reads.
func (k PublicKey) PEM() ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(k.Public())
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: der}), err
}

// ParseKeys reads one or more keys in PEM, however their lines are indented.
func ParseKeys(text []byte) ([]PublicKey, error) {
	var rest []byte
	for line := range bytes.Lines(plainText(text)) {
		rest = append(append(rest, bytes.TrimSpace(line)...), '\n')
	}
	var keys []PublicKey
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // What does not parse has no type.
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, fmt.Errorf(`its %.40s is not an Ed25519 public key; "paddock receipt key" prints the right one`, strings.ToLower(block.Type))
		}
		keys = append(keys, PublicKey(key))
	}
	if keys == nil {
		return nil, errors.New(`it holds no key in PEM; "paddock receipt key" prints one`)
	}
	return keys, nil
}

// signer is a [dsse.Signer].
type signer struct {
	PublicKey
	private ed25519.PrivateKey
}

func (s signer) Sign(_ context.Context, data []byte) ([]byte, error) {
	return ed25519.Sign(s.private, data), nil
}
