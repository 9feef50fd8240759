package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

const registryLogin = "reader:made-up-password"

// serveRegistry serves to registryLogin one image, "agent:1", which holds a single file. It prints its address and the
// image's digest, and ends with its standard input.
func serveRegistry() error {
	var layer, packed bytes.Buffer
	files, compressed := tar.NewWriter(&layer), gzip.NewWriter(&packed)
	err := errors.Join(files.WriteHeader(&tar.Header{Name: "pulled", Mode: 0o644}), files.Close())
	if _, writeErr := compressed.Write(layer.Bytes()); errors.Join(err, writeErr, compressed.Close()) != nil {
		return errors.New("cannot make the layer")
	}
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`,
		runtime.GOARCH, digestOf(layer.Bytes()))
	const media = "application/vnd.docker."
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":{"mediaType":%q,"size":%d,"digest":%q},"layers":[{"mediaType":%q,"size":%d,"digest":%q}]}`,
		media+"distribution.manifest.v2+json", media+"container.image.v1+json", len(config), digestOf(config),
		media+"image.rootfs.diff.tar.gzip", packed.Len(), digestOf(packed.Bytes()))
	routes := http.NewServeMux()
	for path, content := range map[string][]byte{
		"{$}": nil, "agent/manifests/1": manifest, "agent/manifests/" + digestOf(manifest): manifest,
		"agent/blobs/" + digestOf(config): config, "agent/blobs/" + digestOf(packed.Bytes()): packed.Bytes(),
	} {
		routes.HandleFunc("GET /v2/"+path, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user+":"+password != registryLogin {
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			w.Header().Set("Content-Type", media+"distribution.manifest.v2+json")
			_, _ = w.Write(content)
		})
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go http.Serve(listener, routes) //nolint:errcheck // It ends with the process.
	fmt.Println(listener.Addr(), digestOf(manifest))
	_, _ = os.Stdin.Read(make([]byte, 1))
	return nil
}

// registry runs serveRegistry on the engine's loopback interface, which need not be this process's.
func (f *fixture) registry() (address, digest string) {
	self, err := os.Executable()
	f.must(err)
	cmd := exec.Command("docker", "--host", f.Engine.Host, "run", "--rm", "--interactive", "--network", "host",
		"--volume", self+":/helper:ro", f.Image, "/helper", helperFlag, "registry")
	input, err := cmd.StdinPipe()
	f.must(err)
	output, err := cmd.StdoutPipe()
	f.must(err)
	f.must(cmd.Start())
	f.tb.Cleanup(func() { f.must(errors.Join(input.Close(), cmd.Wait())) })
	_, err = fmt.Fscanln(output, &address, &digest)
	f.must(err)
	return address, digest
}

func TestAnImageIsPulledAndRefreshedOnlyIfThatIsAllowed(t *testing.T) {
	f, logins := newFixture(t, contained()), t.TempDir()
	t.Setenv("DOCKER_CONFIG", logins)
	address, digest := f.registry()
	local := f.Image
	f.Image = address + "/agent:1"
	f.refusesToOpen("docker.pull: true")
	f.Engine.Pull = true
	f.refusesToOpen("docker login")

	config := filepath.Join(logins, "config.json")
	f.must(os.WriteFile(config, fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, address, base64.StdEncoding.EncodeToString([]byte(registryLogin))), 0o600))
	engine, err := f.Engine.connect(t.Context())
	f.must(err)
	defer engine.Close()
	find := func(refresh time.Duration) Posture {
		f.Engine.Refresh = refresh
		_, facts, err := f.image(t.Context(), engine)
		f.must(err)
		return Posture{Facts: facts}
	}
	if got := fact(find(time.Hour), "image digest"); got != address+"/agent@"+digest {
		t.Errorf("the digest is %q, want the registry's %s", got, digest)
	}
	defer testenv.Docker(t, "rmi", f.Image)

	// Once the login has gone, a pull shows by failing.
	pulls := func(refresh time.Duration) bool { return fact(find(refresh), "image not refreshed") != "" }
	if pulls(time.Nanosecond) {
		t.Error("a refresh failed with the login")
	}
	f.must(os.Remove(config))
	for refresh, want := range map[time.Duration]bool{0: false, time.Hour: false, time.Nanosecond: true} {
		if pulls(refresh) != want {
			t.Errorf("with refresh %s, pulling is %v", refresh, !want)
		}
	}
	f.Image = address + "/made-here:1"
	testenv.Docker(t, "tag", local, f.Image)
	defer testenv.Docker(t, "rmi", f.Image)
	if pulls(time.Nanosecond) {
		t.Error("an image that came from no registry was pulled")
	}

	f.Image = address + "/agent:2"
	f.refusesToOpen("pull the image " + f.Image)
}
