package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func digestOf(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// serveRegistry serves one image, "agent:1", which holds a single file. It prints its address and the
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
		routes.HandleFunc("GET /v2/"+path, func(w http.ResponseWriter, _ *http.Request) {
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

func TestAnImageIsPulledOnlyIfThatIsAllowed(t *testing.T) {
	f := inContainer(t)
	address, digest := f.registry()
	f.Image = address + "/agent:1"
	f.refusesToOpen("docker.pull: true")

	f.Engine.Pull = true
	engine, err := f.Engine.connect(t.Context())
	f.must(err)
	defer engine.Close()
	_, facts, err := f.image(t.Context(), engine)
	f.must(err)
	testenv.Docker(t, "rmi", f.Image)
	if got := fact(Posture{Facts: facts}, "image digest"); got != address+"/agent@"+digest {
		t.Errorf("the digest is %q, want the registry's %s", got, digest)
	}

	f.Image = strings.TrimSuffix(f.Image, "1") + "2"
	f.refusesToOpen("pull the image " + f.Image)
}
