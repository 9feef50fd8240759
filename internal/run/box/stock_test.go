package box_test

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

func TestTheStockDeveloperTestsAndCommitsInThreeLanguages(t *testing.T) {
	t.Parallel()
	testenv.Slow(t, "it compiles a Go program")
	for _, program := range []string{"go", "node", "npm", "python3"} {
		testenv.Program(t, program)
	}
	h := newHost(t)
	for name, content := range map[string]string{
		"go.mod":                  "module sum\n\ngo 1.21\n",
		"main.go":                 "package main\n\nfunc main() { println(\"go passed\") }\n",
		"package.json":            `{"scripts": {"test": "check npm"}}`,
		"node_modules/.bin/check": "#!/usr/bin/env node\nconsole.log(process.argv[2], 'passed')\n",
		"test_sum.py":             "import unittest\nclass T(unittest.TestCase):\n  def test(self): print('python passed')\n",
	} {
		h.write(name, content)
	}
	h.git("init", "-q")
	cfg, err := config.Parse(roles.File{Name: h.dir + "/paddock.yml", Data: []byte("data_dir: data\nstock: {sandbox: {mode: box}}")}, func(string) string { return "" })
	h.must(err)
	h.job.Role, _ = cfg.Roles.Get("developer")
	var output strings.Builder
	result, err := runner.New(runner.SettingsFrom(cfg)).Run(t.Context(), h.job, sandbox.Cmd{Stdout: &output, Args: []string{"bash", "-c", `exec 2>&1
		go run .; npm test --silent --no-update-notifier; ./node_modules/.bin/check node; python3 -m unittest
		echo 'Add sums' > /tmp/m; git add -A && git commit -qF /tmp/m; git log --format=%s`}})
	h.must(err)
	outcome{t, result, output.String()}.says("go passed", "npm passed", "node passed", "python passed", "Add sums").neverSays("refused")
}
