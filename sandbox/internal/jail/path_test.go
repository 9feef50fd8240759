package jail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// A rule is only as good as the agreement between resolve and the kernel on where a path leads.
func TestResolveAgreesWithTheKernel(t *testing.T) {
	dir := testenv.ShortDir(t)
	if err := os.MkdirAll(filepath.Join(dir, "a", "b"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"deep": "a/b", "a/up": "..", "a/b/absolute": dir + "/a", "loop": "loop", "dangling": "gone"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	names := rapid.SampledFrom([]string{"a", "b", "deep", "up", "absolute", "loop", "dangling", "..", ".", ""})
	rapid.Check(t, func(t *rapid.T) {
		path := dir + "/" + strings.Join(rapid.SliceOfN(names, 0, 5).Draw(t, "names"), "/")
		got := resolve(path)
		want, err := os.Stat(path)
		if got.exists() != (err == nil) {
			t.Fatalf("resolve gives %+v, and the kernel %v", got, err)
		}
		if found, _ := os.Lstat(got.real); err == nil && !os.SameFile(found, want) {
			t.Fatalf("resolve gives %s", got.real)
		}
	})
}
