package runner

import (
	"bytes"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/trust"
)

//go:embed fetch-proxy.cjs
var fetchProxy []byte

// setTrust makes tools trust the host's roots, the operator's and the gateway's.
func (e *enclosure) setTrust(env variables) error {
	extra, err := trust.Extra(e.config.CAFile)
	if err != nil {
		return err
	}
	certificates := [][]byte{trust.System(), extra}
	if e.gateway != nil {
		certificates = append(certificates, e.gateway.CACertificate())
	}
	path, err := e.lend("ca.pem", bytes.Join(certificates, []byte("\n")))
	env.set(path, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "npm_config_cafile")
	return err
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
