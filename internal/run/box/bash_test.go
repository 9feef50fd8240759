package box_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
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
	matchesBash(t, strings.Split(strings.TrimSpace(string(table)), "\n")[1:])
}

// The lines work on a few names in many spellings, so that most meet a file of the wrong kind or a link.
func TestGeneratedLinesMatchBash(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string {
		return pick("", "", "", "./", "docs/../", "dirlink/../") +
			pick("README.md", "data.csv", "src", "src/main.go", "docs/api", "new", "new/deep", "filelink", "dirlink", "dirlink/util.go", "dangling") +
			pick("", "", "", "", "/", "/.")
	}
	lines := make([]string, 15)
	for i := range lines {
		lines[i] = "ln -s README.md filelink; ln -s src dirlink; ln -s new dangling; umask " + pick("022", "077", "002")
		for range 12 {
			command := pick("cat @", "ls @", "cp -r @ @", "cp -p @ @", "mv @ @", "mv -T @ @", "rm @", "rm -rf @", "rmdir @", "unlink @", "mkdir @", "mkdir -p @",
				"ln @ @", "ln -sfn @ @", "touch @", "touch -h @", "chmod 750 @", "echo x > @", "echo y >> @", "truncate -s 3 @", "sed -i 1d @", "grep -rc a @ | sort")
			for strings.Contains(command, "@") {
				command = strings.Replace(command, "@", name(), 1)
			}
			lines[i] += "; { " + command + "; } 2>&1; echo $? '" + command + "'"
		}
	}
	matchesBash(t, lines)
}

// matchesBash requires of each line the output, the exit status and the files that the host's bash gives.
func matchesBash(t *testing.T, lines []string) {
	t.Helper()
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
			t.Errorf("%s\nprinted otherwise than in bash:\n%s\n%s", line, cmp.Diff(want, got), h.read(name+".err"))
		}
		if diff := cmp.Diff(tree(t, filepath.Join(reference, name)), tree(t, h.path(name))); diff != "" {
			t.Errorf("%s\nleft other files than bash does:\n%s", line, diff)
		}
	}
}
