package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// SiteName is a name for loopback that tools send through a proxy, as they do not an address.
const SiteName = "site.localhost"

// ServeTLS serves handler as 127.0.0.1 and [SiteName] until the test ends, and returns the PEM root
// to trust. The certificate of httptest is its own root, which strict clients refuse.
func ServeTLS(tb testing.TB, handler http.Handler) (server *httptest.Server, root []byte) {
	tb.Helper()
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test root " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signer := issue(tb, authority, nil)
	server = httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{issue(tb, &x509.Certificate{
		Subject:  pkix.Name{CommonName: SiteName},
		DNSNames: []string{SiteName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &signer)}}
	server.StartTLS()
	tb.Cleanup(server.Close)
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signer.Leaf.Raw})
}

// issue signs a certificate for a new key, with that key if there is no signer.
func issue(tb testing.TB, template *x509.Certificate, signer *tls.Certificate) tls.Certificate {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		tb.Fatal(err)
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		tb.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		tb.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
