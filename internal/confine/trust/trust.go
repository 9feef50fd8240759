// Package trust finds the roots that servers' certificates may chain to: the system's, and those in
// the operator's ca_file.
package trust

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
)

// Extra returns the certificates in caFile as PEM, and nothing if no file is named.
func Extra(caFile string) ([]byte, error) {
	if caFile == "" {
		return nil, nil
	}
	data, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", caFile)
	}
	return onlyCertificates(data), nil
}

// Pool returns the system's roots and the extra ones. Loading the system's takes a while.
func Pool(extra []byte) *x509.CertPool {
	system, _ := x509.SystemCertPool() // a host without any still has the operator's
	roots := cmp.Or(system, x509.NewCertPool())
	roots.AppendCertsFromPEM(extra)
	return roots
}

// System returns the host's roots as PEM, for programs that take one file in place of them. It
// returns nothing if the host has no such bundle.
func System() []byte {
	if data, err := os.ReadFile(os.Getenv("SSL_CERT_FILE")); err == nil {
		return onlyCertificates(data)
	}
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt", // Debian, Alpine, Arch
		"/etc/pki/tls/certs/ca-bundle.crt",   // Fedora
		"/etc/ssl/ca-bundle.pem",             // SUSE
		"/etc/ssl/cert.pem",                  // macOS
	} {
		if data, err := os.ReadFile(path); err == nil {
			return data
		}
	}
	return nil
}

// onlyCertificates leaves out any other block of a PEM file, such as the CA's private key.
func onlyCertificates(data []byte) []byte {
	if bytes.Count(data, []byte("-----BEGIN ")) == bytes.Count(data, []byte("-----BEGIN CERTIFICATE-----")) {
		return data
	}
	var kept []byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}
