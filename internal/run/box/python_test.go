package box_test

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func newPythonHost(t *testing.T) *host {
	t.Helper()
	testenv.Program(t, "python3")
	return newHost(t)
}

func TestPythonTakesEachKindOfCommandLine(t *testing.T) {
	t.Parallel()
	h := newPythonHost(t)
	h.write("tools/report.py", "#!/usr/bin/env python3\nimport sys, helper\nif __name__ == '__main__': print(helper.NAME, *sys.argv)")
	h.write("tools/helper.py", "NAME = 'helped'")
	h.write("pkg/__init__.py", "")
	h.write("pkg/__main__.py", "from . import lib; print(lib.add(1, 2))")
	h.write("pkg/lib.py", "def add(a, b): return a + b")
	h.write("test_lib.py", "import unittest, pkg.lib\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(pkg.lib.add(2, 2), 4)")
	h.bash(`
		python3 tools/report.py one -c
		tools/report.py two
		python -uc 'import sys, pkg.lib; print(sys.argv, sys.stdin.read().upper(), end="")' x <<< piped
		python3 - three <<< 'import sys; print(sys.argv)'
		python3 -m pkg
		echo '{"a":1}' | python3 -m json.tool --compact
		python3 -m unittest 2>&1 | tail -1
		(cd tools && python3 -c 'import os; print(os.path.basename(os.getcwd()), sorted(n for n in os.listdir() if n.endswith(".py")))')
		python3 -c 'raise SystemExit(4)'; echo $?
		python3 missing.py 2>/dev/null; echo $?
		python3 -c '1/0' 2>&1 | grep -c File
	`).prints("helped tools/report.py one -c", "helped tools/report.py two", "['-c', 'x'] PIPED", "['-', 'three']", "3", `{"a":1}`, "OK",
		"tools ['helper.py', 'report.py']", "4", "2", "1")
	h.run(strings.NewReader("print(6 * 7)"), "/usr/bin/python3").prints("42")
}

func TestPythonsLibraryWorksOnFiles(t *testing.T) {
	t.Parallel()
	h := newPythonHost(t)
	h.write("src/a.txt", "one")
	h.write("check.py", `
import concurrent.futures, glob, gzip, io, os, pathlib, shutil, sqlite3, subprocess, tempfile, zipfile
path = pathlib.Path("out/deep/b.txt")
path.parent.mkdir(parents=True)
path.write_text("twö")
with path.open("a") as f: f.write("!")
print(path.read_text(), path.stat().st_size, path.exists(), pathlib.Path("/etc/hostname").exists())
shutil.copytree("src", "copy"); shutil.move("copy/a.txt", "out"); os.symlink("a.txt", "out/link")
print(sorted(glob.glob("**/*.txt", recursive=True)), os.readlink("out/link"), os.path.islink("out/link"))
print([(top, sorted(files)) for top, _, files in os.walk("out")])
with zipfile.ZipFile("z.zip", "w") as z: z.write("src/a.txt")
with gzip.open("g.gz", "wt") as g: g.write("packed")
print(zipfile.ZipFile("z.zip").read("src/a.txt"), gzip.open("g.gz").read(), io.FileIO("src/a.txt").read())
with tempfile.TemporaryDirectory() as d, tempfile.NamedTemporaryFile(dir=d) as f: print(os.listdir(d) == [os.path.basename(f.name)])
with concurrent.futures.ThreadPoolExecutor(4) as pool: print(set(pool.map(lambda _: open("src/a.txt").read(), range(50))))
with sqlite3.connect("db") as db: db.execute("create table t as select 7"); print(db.execute("select * from t").fetchall())
print(subprocess.run(["cat", "src/a.txt"], capture_output=True).stdout)
shutil.rmtree("out"); os.chdir("src"); os.chmod("a.txt", 0o600); os.utime("a.txt", (5, 5))
print(os.path.exists("../out"), oct(os.stat("a.txt").st_mode), os.path.getmtime("a.txt"))
`)
	h.run(nil, "python3", "check.py").prints(
		"twö! 5 True False",
		"['out/a.txt', 'out/deep/b.txt', 'src/a.txt'] a.txt True",
		"[('out', ['a.txt', 'link']), ('out/deep', ['b.txt'])]",
		"b'one' b'packed' b'one'", "True", "{'one'}", "[(7,)]", "b'one'", "False 0o100600 5.0",
	)
}
