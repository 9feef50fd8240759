package box_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func project() map[string]string {
	return map[string]string{
		"README.md":          "# Widgets\n\nAll the widgets that\nthe world needs.\n",
		"data.csv":           "name,count\npear,10\napple,3\npear,7\n",
		"package.json":       `{"name": "widgets", "tags": ["a", "b"]}` + "\n",
		"docs/guide.md":      "FIXME: write this\nTODO: and this\n",
		"docs/api/index.md":  "Nothing yet.\n",
		"src/main.go":        "package main\n\n// TODO: flags\nfunc main() {\n\tprintln(Add(1, 2))\n}\n",
		"src/util.go":        "package main\n\nfunc Add(a, b int) int {\n\treturn a - b // TODO\n}\n\nfunc Sub(a, b int) int { return a - b }\n",
		"src/util_test.go":   "package main\n\nfunc TestAdd() {}\n",
		"src/.hidden/secret": "hush\n",
	}
}

// tree describes every file below dir.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(filepath.Join(dir, name)) // a directory has none
		files[name] = fmt.Sprint(info.Mode(), " ", string(content))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestOneLinersMatchBash(t *testing.T) {
	t.Parallel()
	table, err := os.ReadFile("testdata/one-liners.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(table)), "\n")[1:]
	// One session runs them all, each as a call of its own in a copy of the project.
	const driver = `for my $i (0 .. $#ARGV) {
		chdir "$ENV{ROOT}/$i" or die;
		open(STDOUT, ">", "../$i.out") and open(STDERR, ">", "../$i.err") or die;
		my $pid = fork or exec("bash", "-c", $ARGV[$i]);
		local $SIG{ALRM} = sub { kill 9, $pid };
		alarm 60;
		waitpid $pid, 0;
		open(my $f, ">>", "../$i.out") or die;
		print $f "exit ", $? & 127 ? "by signal" : $? >> 8, -s "../$i.err" ? " with a complaint\n" : "\n";
	}`
	h := newHost(t, "filesystem: {read: [.], write: [.]}")
	reference := filepath.Join(h.dir, "reference")
	for i := range lines {
		for name, content := range project() {
			for _, root := range []string{h.job.Workspace.Dir, reference} {
				h.must(os.Chmod(h.write(filepath.Join(root, fmt.Sprint(i), name), content), 0o644))
			}
		}
	}
	args := append([]string{testenv.Program(t, "perl"), "-e", driver, "--"}, lines...)
	bash := exec.Command(args[0], args[1:]...)
	bash.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "ROOT=" + reference}
	h.must(bash.Run())
	h.role = append(h.role, "env: {LC_ALL: C, ROOT: "+h.job.Workspace.Dir+"}")
	h.run(nil, args...).prints()

	for i, line := range lines {
		name := fmt.Sprint(i)
		if got, want := h.read(name+".out"), h.read(filepath.Join(reference, name+".out")); got != want {
			t.Errorf("%s\n--- printed\n%s\n%s\n--- where bash prints\n%s", line, got, h.read(name+".err"), want)
		}
		if diff := cmp.Diff(tree(t, filepath.Join(reference, name)), tree(t, h.path(name))); diff != "" {
			t.Errorf("%s\nleft other files than bash does:\n%s", line, diff)
		}
	}
}
