package tokens

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"sync"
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
type Sealer struct {
	mu sync.RWMutex
	// keys all open, and the last seals.
	keys []cipher.AEAD
}

// NewSealer returns the sealer for an App's private key.
func NewSealer(privateKey []byte) (*Sealer, error) {
	s := &Sealer{}
	return s, s.Rotate(privateKey)
}

// Rotate seals under another of the App's keys from now on. What was sealed before can still be opened.
func (s *Sealer) Rotate(privateKey []byte) error {
	key, err := hkdf.Key(sha256.New, privateKey, nil, "paddock sealed tokens", 32)
	if err != nil {
		return err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = append(s.keys, aead)
	return nil
}

// Seal seals a token that has been minted by now.
func (s *Sealer) Seal(token string) Sealed {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Sealed{Ciphertext: s.keys[len(s.keys)-1].Seal(nil, nil, []byte(token), nil), Expires: time.Now().Add(maxLifetime)}
}

func (s *Sealer) open(sealed Sealed) (token []byte, ok bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, key := range s.keys {
		if token, err := key.Open(nil, nil, sealed.Ciphertext, nil); err == nil {
			return token, true
		}
	}
	return nil, false
}

// Open returns the tokens. One that was sealed under an unknown key is left out, and is an error until it has expired.
func (s *Sealer) Open(all []Sealed) (opened []string, err error) {
	for _, sealed := range all {
		if token, ok := s.open(sealed); ok {
			opened = append(opened, string(token))
		} else if time.Now().Before(sealed.Expires) {
			err = errors.New("the App's key has changed, so the session's token cannot be looked for until it has expired, at " +
				sealed.Expires.UTC().Format(time.TimeOnly) + " UTC")
		}
	}
	return opened, err
}
