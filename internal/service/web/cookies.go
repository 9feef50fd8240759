package web

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"time"

	"github.com/paddock-app/paddock/internal/config"
)

// cookies keeps values in the browser, where they can be neither read nor changed. The key comes from
// the client secret, so every process has it, and replacing that secret signs everybody out.
type cookies struct {
	seal   cipher.AEAD
	secure bool
}

func newCookies(clientSecret config.Secret, secure bool) (*cookies, error) {
	key, err := hkdf.Key(sha256.New, []byte(clientSecret), nil, "paddock cookies", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	return &cookies{seal: seal, secure: secure}, err
}

// cookie is the name of a cookie that holds a T.
type cookie[T any] string

// sealed has an expiry of its own, since a cookie's is only advice to the browser.
type sealed[T any] struct {
	Value   T
	Expires time.Time
}

// hostPrefix keeps any other site of the domain from setting a cookie. Browsers take it only over TLS.
const hostPrefix = "__Host-"

func (c cookie[T]) name(jar *cookies) string {
	if jar.secure {
		return hostPrefix + string(c)
	}
	return string(c)
}

func (c cookie[T]) set(w http.ResponseWriter, jar *cookies, value T, lifetime time.Duration) error {
	plain, err := json.Marshal(sealed[T]{value, time.Now().Add(lifetime)})
	if err != nil {
		return err
	}
	c.write(w, jar, base64.RawURLEncoding.EncodeToString(jar.seal.Seal(nil, nil, plain, []byte(c))), int(lifetime.Seconds()))
	return nil
}

func (c cookie[T]) clear(w http.ResponseWriter, jar *cookies) { c.write(w, jar, "", -1) }

func (c cookie[T]) write(w http.ResponseWriter, jar *cookies, value string, seconds int) {
	// Lax, because people arrive by a link on GitHub.
	http.SetCookie(w, &http.Cookie{
		Name: c.name(jar), Value: value, MaxAge: seconds, Path: "/", HttpOnly: true, Secure: jar.secure, SameSite: http.SameSiteLaxMode,
	})
}

// get returns nil unless the request has the cookie, as it was set, and in time.
func (c cookie[T]) get(r *http.Request, jar *cookies) *T {
	sent, err := r.Cookie(c.name(jar))
	if err != nil {
		return nil
	}
	data, err := base64.RawURLEncoding.DecodeString(sent.Value)
	if err == nil {
		data, err = jar.seal.Open(nil, nil, data, []byte(c))
	}
	var opened sealed[T]
	if err != nil || json.Unmarshal(data, &opened) != nil || time.Now().After(opened.Expires) {
		return nil
	}
	return &opened.Value
}
