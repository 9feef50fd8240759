package runner

import (
	"bytes"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/trust"
)

//go:embed fetch-proxy.cjs
var fetchProxy []byte

const rootsFile = "ca.pem"

// filesDir holds the files in a child's directory that it can read and cannot change.
func filesDir(childDir string) string { return filepath.Join(childDir, "files") }

// trustRoots makes tools trust the host's roots, those in caFile and, unless it is nil, the gateway's.
func (v variables) trustRoots(files, caFile string, through *gateway.Gateway) error {
	extra, err := trust.Extra(caFile)
	if err != nil {
		return err
	}
	certificates := [][]byte{trust.System(), extra}
	if through != nil {
		certificates = append(certificates, through.CACertificate())
	}
	path := filepath.Join(files, rootsFile)
	v.set(path, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "npm_config_cafile", "DENO_CERT")
	return writeReadable(path, bytes.Join(certificates, []byte("\n")))
}

// proxyNode makes Node's fetch use the gateway, as it does not by default.
func (v variables) proxyNode(files string) error {
	path := filepath.Join(files, "fetch-proxy.cjs")
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
	v["NODE_OPTIONS"] = strings.TrimSpace("--require " + quoted + " " + v["NODE_OPTIONS"])
	v["NODE_USE_ENV_PROXY"] = "1"
	return writeReadable(path, fetchProxy)
}

// writeReadable writes a file that a container's user can read, whatever the umask says.
func writeReadable(path string, data []byte) error {
	return errors.Join(os.WriteFile(path, data, 0o644), os.Chmod(path, 0o644))
}

// makeReadableDir is [writeReadable] for a directory.
func makeReadableDir(dir string) error {
	return errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
}
