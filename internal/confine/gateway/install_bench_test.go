package gateway

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// The packages of an install are as many as a middling project has. Every tenth is large.
const (
	installPackages  = 200
	smallPackageSize = 20 << 10
	largePackageSize = 1 << 20
	filesPerPackage  = 10
)

// packageFiles returns the nth package's files, which compress about as well as source does.
func packageFiles(n int) map[string][]byte {
	size, random := smallPackageSize, rand.New(rand.NewPCG(1, uint64(n)))
	if n%10 == 0 {
		size = largePackageSize
	}
	files := map[string][]byte{}
	for i := range filesPerPackage {
		var text []byte
		for len(text) < size/filesPerPackage {
			text = fmt.Appendf(text, "const value%x = call(%d);\n", random.Uint32(), random.IntN(100))
		}
		files[fmt.Sprint("file", i)] = text
	}
	return files
}

// npmProject returns a registry's files by path, and those of a project that needs them from HOST.
func npmProject() (served map[string][]byte, project map[string]string) {
	served = map[string][]byte{}
	var needs, locked []string
	for n := range installPackages {
		name, files := fmt.Sprint("gate", n), packageFiles(n)
		files["package.json"] = fmt.Appendf(nil, `{"name": %q, "version": "1.0.0"}`, name)
		var packed bytes.Buffer
		compressed := gzip.NewWriter(&packed)
		archive := tar.NewWriter(compressed)
		for file, data := range files {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + file, Mode: 0o644, Size: int64(len(data))})
			must(archive.Write(data))
		}
		_, _ = archive.Close(), compressed.Close() // npm would report a failure.
		path, sum := "/"+name+"/-/"+name+"-1.0.0.tgz", sha512.Sum512(packed.Bytes())
		served[path] = packed.Bytes()
		needs = append(needs, fmt.Sprintf(`%q: "1.0.0"`, name))
		locked = append(locked, fmt.Sprintf(`"node_modules/%s": {"version": "1.0.0", "resolved": "https://HOST%s", "integrity": "sha512-%s"}`,
			name, path, base64.StdEncoding.EncodeToString(sum[:])))
	}
	root := `{"dependencies": {` + strings.Join(needs, ",") + `}}`
	return served, map[string]string{
		"package.json":      root,
		"package-lock.json": `{"lockfileVersion": 3, "packages": {"": ` + root + "," + strings.Join(locked, ",") + `}}`,
	}
}

// goProject is [npmProject] for Go.
func goProject() (served map[string][]byte, project map[string]string) {
	served = map[string][]byte{}
	var needs strings.Builder
	for n := range installPackages {
		module := fmt.Sprint("example.com/gate", n)
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		for file, data := range packageFiles(n) {
			must(must(archive.Create(module + "@v1.0.0/" + file)).Write(data))
		}
		_ = archive.Close() // go would report a failure.
		at := "/" + module + "/@v/v1.0.0"
		served[at+".zip"], served[at+".info"], served[at+".mod"] = packed.Bytes(), []byte(`{"Version": "v1.0.0"}`), []byte("module "+module+"\n")
		fmt.Fprintf(&needs, "require %s v1.0.0\n", module)
	}
	return served, map[string]string{"go.mod": "module app\ngo 1.21\n" + needs.String()}
}

// BenchmarkInstall runs a real client with an empty cache against one loopback registry: under a name whose
// TLS is only tunnelled, and under a preset's, whose TLS is terminated. The target is a fifth more time at most.
func BenchmarkInstall(b *testing.B) {
	for _, client := range []struct {
		program, host string
		args          []string
		project       func() (map[string][]byte, map[string]string)
	}{
		{"npm", npmHost, []string{"ci", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=0"}, npmProject},
		{"go", "proxy.golang.org", []string{"mod", "download", "-modcacherw"}, goProject},
	} {
		b.Run(client.program, func(b *testing.B) {
			program := testenv.Program(b, client.program)
			served, project := client.project()
			w := newWorld(b, setup{rules: allowing("mirror.test", client.host)})
			w.serveRegistry(served)
			roots := writeFile(b, "roots.pem", slices.Concat(w.siteCA.certificatePEM(), w.gateway.CACertificate()))
			install := func(host string) func() error {
				return func() error {
					dir := b.TempDir()
					for name, text := range project {
						if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "HOST", host)), 0o600); err != nil {
							return err
						}
					}
					cmd := exec.CommandContext(b.Context(), program, client.args...)
					cmd.Dir, cmd.Env = dir, []string{
						"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "HTTPS_PROXY=http://" + w.addr, "SSL_CERT_FILE=" + roots, "npm_config_cafile=" + roots,
						"npm_config_registry=https://" + host, "npm_config_https_proxy=http://" + w.addr, "GOPROXY=https://" + host, "GOSUMDB=off", "GOTOOLCHAIN=local",
					}
					if out, err := cmd.CombinedOutput(); err != nil {
						return fmt.Errorf("%w: %s", err, out)
					}
					return nil
				}
			}
			testenv.InTurn(b, 7,
				testenv.Entrant{Name: "baseline-tunnelled", Run: install("mirror.test")},
				testenv.Entrant{Name: "terminated", Run: install(client.host)})
		})
	}
}

// serveRegistry serves files for every host. It offers HTTP/2, which a client loses where TLS is terminated.
func (w *world) serveRegistry(files map[string][]byte) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		data, ok := files[r.URL.Path]
		if !ok {
			rw.WriteHeader(http.StatusNotFound)
		}
		rw.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = rw.Write(data)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, silentLog()
	server.TLS = &tls.Config{
		NextProtos:     []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return w.siteCA.leaf(hello.ServerName) },
	}
	server.StartTLS()
	w.Cleanup(server.Close)
	w.route("443", server.Listener.Addr().String())
}
