package fakehub

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// appKey is shared by the hubs of one process, because an RSA key takes longer to make than the rest of a hub.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

type keys struct {
	app    *atomic.Pointer[rsa.PublicKey]
	roots  *x509.CertPool
	server tls.Certificate
}

// writeKeys makes a CA, the server's certificate and the App's key, and writes the two that clients need.
func writeKeys(caFile, keyFile string) (keys, error) {
	app, err := appKey()
	if err != nil {
		return keys{}, err
	}
	ca, err := issueCertificate(&x509.Certificate{
		Subject: pkix.Name{CommonName: "local GitHub CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return keys{}, err
	}
	server, err := issueCertificate(&x509.Certificate{
		Subject:  pkix.Name{CommonName: Host},
		DNSNames: []string{Host, "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(NumericHost)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &ca)
	if err != nil {
		return keys{}, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Leaf)
	public := new(atomic.Pointer[rsa.PublicKey])
	public.Store(&app.PublicKey)
	return keys{app: public, roots: roots, server: server}, errors.Join(
		writePEM(caFile, "CERTIFICATE", ca.Leaf.Raw),
		writePEM(keyFile, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(app)),
	)
}

// ReplaceKey generates a key for the App, writes it to [Hub.KeyFile], and refuses the earlier one from now on.
func (h *Hub) ReplaceKey() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	h.keys.app.Store(&key.PublicKey)
	return writePEM(h.KeyFile(), "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

// issueCertificate gives template a new key and has issuer sign it. With no issuer it signs itself.
func issueCertificate(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}

func writePEM(path, kind string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
}
