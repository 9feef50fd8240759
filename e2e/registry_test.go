package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// registry is a Go module proxy, an npm registry and a Python index, all of which are only files.
type registry struct {
	url   string
	files sync.Map
	// downloads counts the answers that were not an index's page.
	downloads atomic.Int64
}

// newRegistry starts one that the world's service and sandboxes trust.
func (w *world) newRegistry() *registry {
	r := &registry{}
	server, root := testenv.ServeTLS(w.tb, r)
	r.url = strings.Replace(server.URL, "127.0.0.1", testenv.SiteName, 1)
	roots, err := os.ReadFile(w.hub.CAFile())
	w.must(err)
	w.must(os.WriteFile(w.hub.CAFile(), append(roots, root...), 0o600))
	return r
}

// add publishes a file, and returns its URL.
func (r *registry) add(path, content string) string {
	r.files.Store(path, content)
	return r.url + path
}

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	content, found := r.files.Load(req.URL.Path)
	switch {
	case !found:
		http.NotFound(w, req)
		return
	case path.Ext(req.URL.Path) == "":
		w.Header().Set("Content-Type", "text/html")
	default:
		r.downloads.Add(1)
		w.Header().Set("Cache-Control", "max-age=365000000, immutable, public")
	}
	_, _ = io.WriteString(w, content.(string))
}

func zipOf(tb testing.TB, prefix string, files fakehub.Files) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		file, err := archive.Create(prefix + name)
		if err != nil {
			tb.Fatal(err)
		}
		_, _ = io.WriteString(file, content)
	}
	_ = archive.Close()
	return out.String()
}

func npmTarball(tb testing.TB, files fakehub.Files) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + name, Size: int64(len(content)), Mode: 0o755}); err != nil {
			tb.Fatal(err)
		}
		_, _ = io.WriteString(archive, content)
	}
	_, _ = archive.Close(), compressed.Close()
	return out.String()
}

// goSum returns the lines of go.sum for version v1.0.0 of a module.
func goSum(module string, files fakehub.Files) string {
	hash := func(prefix string, names ...string) string {
		sum := sha256.New()
		for _, name := range names {
			fmt.Fprintf(sum, "%x  %s%s\n", sha256.Sum256([]byte(files[name])), prefix, name)
		}
		return base64.StdEncoding.EncodeToString(sum.Sum(nil))
	}
	return fmt.Sprintf("%s v1.0.0 h1:%s\n%[1]s v1.0.0/go.mod h1:%[3]s\n",
		module, hash(module+"@v1.0.0/", slices.Sorted(maps.Keys(files))...), hash("", "go.mod"))
}
