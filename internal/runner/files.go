package runner

import (
	"bytes"
	_ "embed"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed fetch-proxy.cjs
var fetchProxy []byte

// setTrust makes tools trust the host's roots, the operator's and the gateway's.
func (e *enclosure) setTrust(env variables) error {
	certificates := [][]byte{systemRoots()}
	if e.config.CAFile != "" {
		extra, err := os.ReadFile(e.config.CAFile)
		if err != nil {
			return fmt.Errorf("read ca_file: %w", err)
		}
		certificates = append(certificates, onlyCertificates(extra))
	}
	if e.gateway != nil {
		certificates = append(certificates, e.gateway.CACertificate())
	}
	path, err := e.lend("ca.pem", bytes.Join(certificates, []byte("\n")))
	env.set(path, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "npm_config_cafile")
	return err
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

// systemRoots returns the host's bundle of roots, if it has one.
func systemRoots() []byte {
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

// setNodeProxy makes Node's fetch use the gateway, as it does not by default.
func (e *enclosure) setNodeProxy(env variables) error {
	if e.gateway == nil {
		return nil
	}
	path, err := e.lend("fetch-proxy.cjs", fetchProxy)
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
	env["NODE_OPTIONS"] = strings.TrimSpace("--require " + quoted + " " + env["NODE_OPTIONS"])
	env["NODE_USE_ENV_PROXY"] = "1"
	return err
}

// lend writes a file that the sandbox can read and cannot change, and returns its path.
func (e *enclosure) lend(name string, data []byte) (string, error) {
	dir, err := e.lentDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	// A container's user is not the one who owns these, whatever the umask says.
	return path, errors.Join(os.WriteFile(path, data, 0o644), os.Chmod(path, 0o644), os.Chmod(dir, 0o755))
}

// lentDir returns the directory of the files that the sandbox is lent, which it makes the first time.
func (e *enclosure) lentDir() (string, error) {
	dir := filepath.Join(e.dir, filesName)
	if slices.Contains(e.spec.Borrowed, dir) {
		return dir, nil
	}
	e.spec.Borrowed = append(e.spec.Borrowed, dir)
	return dir, os.Mkdir(dir, 0o755)
}
