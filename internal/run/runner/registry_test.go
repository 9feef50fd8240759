package runner_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// registry has a greeting, and a package named gate for each package manager.
func registry() http.Handler {
	mux := http.NewServeMux()
	file := func(path, contentType, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum([]byte(body)))) // Bundler checks it.
			fmt.Fprint(w, body)
		})
	}
	plain := func(path, body string) { file(path, "application/octet-stream", body) }
	withHost := func(path, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "HOST", r.Host))
		})
	}
	plain("/greeting", "hello")

	plain("/example.com/gate/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
	plain("/example.com/gate/@v/v1.0.0.mod", "module example.com/gate\n")
	plain("/example.com/gate/@v/v1.0.0.zip", zipped(members{"example.com/gate@v1.0.0/greeting": "hello"}))

	tarball := gzipped(tarred(members{"package/package.json": `{"name":"gate","version":"1.0.0"}`, "package/greeting": "hello"}))
	withHost("/gate", `{"name":"gate","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":`+
		fmt.Sprintf(`{"name":"gate","version":"1.0.0","dist":{"tarball":"https://HOST/gate.tgz","shasum":"%x"}}}}`, sha1.Sum([]byte(tarball))))
	plain("/gate.tgz", tarball)

	file("/simple/gate/", "text/html", `<!DOCTYPE html><a href="/gate-1.0.0-py3-none-any.whl">gate-1.0.0-py3-none-any.whl</a>`)
	plain("/gate-1.0.0-py3-none-any.whl", zipped(members{
		"gate/greeting":                 "hello",
		"gate-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: gate\nVersion: 1.0.0\n",
		"gate-1.0.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"gate-1.0.0.dist-info/RECORD":   "gate/greeting,,\n",
	}))

	crate := gzipped(tarred(members{
		"gate-1.0.0/Cargo.toml": "[package]\nname = 'gate'\nversion = '1.0.0'\n", "gate-1.0.0/src/lib.rs": "", "gate-1.0.0/greeting": "hello",
	}))
	withHost("/index/config.json", `{"dl":"https://HOST/crates"}`)
	plain("/index/ga/te/gate", fmt.Sprintf(`{"name":"gate","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))))
	plain("/crates/gate/1.0.0/download", crate)

	const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>farm</groupId><artifactId>gate</artifactId><version>1</version>` +
		`<packaging>pom</packaging><description>hello</description></project>`
	plain("/farm/gate/1/gate-1.pom", pom)
	plain("/farm/gate/1/gate-1.pom.sha1", fmt.Sprintf("%x", sha1.Sum([]byte(pom))))
	plain("/farm/gate/1/gate-1.txt", "hello")

	gem := tarred(members{
		"data.tar.gz": gzipped(tarred(members{"greeting": "hello"})),
		"metadata.gz": gzipped("--- !ruby/object:Gem::Specification\nname: gate\nversion: !ruby/object:Gem::Version\n  version: 1.0.0\n" +
			"platform: ruby\nauthors: [farm]\nsummary: A gate\nfiles: [greeting]\nrequire_paths: [lib]\ndependencies: []\nspecification_version: 4\n"),
	})
	info := fmt.Sprintf("---\n1.0.0 |checksum:%x\n", sha256.Sum256([]byte(gem)))
	plain("/versions", fmt.Sprintf("---\ngate 1.0.0 %x\n", md5.Sum([]byte(info))))
	plain("/info/gate", info)
	plain("/gems/gate-1.0.0.gem", gem)
	return mux
}

// members are an archive's files, by name. A failure to write one shows as the client's.
type members map[string]string

func zipped(files members) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, body := range files {
		if file, err := archive.Create(name); err == nil {
			_, _ = io.WriteString(file, body)
		}
	}
	_ = archive.Close()
	return out.String()
}

func tarred(files members) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for name, body := range files {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(body))})
		_, _ = io.WriteString(archive, body)
	}
	_ = archive.Close()
	return out.String()
}

func gzipped(data string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	_, _ = io.WriteString(compressed, data)
	_ = compressed.Close()
	return out.String()
}
