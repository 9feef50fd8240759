package tokens

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"time"
)

// maxLifetime is the longest that GitHub accepts a token.
const maxLifetime = time.Hour

// Sealed is a token in a form that may be stored. Only the App's private key opens it, and whoever
// has that can mint tokens anyway.
type Sealed struct {
	Ciphertext []byte    `json:"ciphertext"`
	Expires    time.Time `json:"expires"`
}

// Sealer seals and opens tokens. It is safe for concurrent use.
type Sealer struct{ aead cipher.AEAD }

// NewSealer returns the sealer for an App's private key.
func NewSealer(privateKey []byte) (*Sealer, error) {
	key, err := hkdf.Key(sha256.New, privateKey, nil, "paddock sealed tokens", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Sealer{aead}, err
}

// Seal seals a token that has been minted by now.
func (s *Sealer) Seal(token string) Sealed {
	return Sealed{Ciphertext: s.aead.Seal(nil, nil, []byte(token), nil), Expires: time.Now().Add(maxLifetime)}
}

// Open returns the tokens. One that was sealed under another key is left out, and is an error until it has expired.
func (s *Sealer) Open(all []Sealed) (opened []string, err error) {
	for _, sealed := range all {
		if token, failure := s.aead.Open(nil, nil, sealed.Ciphertext, nil); failure == nil {
			opened = append(opened, string(token))
		} else if time.Now().Before(sealed.Expires) {
			err = errors.New("the App's key has changed, so the session's token cannot be looked for until it has expired, at " +
				sealed.Expires.UTC().Format(time.TimeOnly) + " UTC")
		}
	}
	return opened, err
}
