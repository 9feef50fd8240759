package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// TestScripts runs each file in testdata/script against the real binary. Beside testscript's own
// commands a script has:
//
//	status N PROGRAM [ARG...]  run a program and require the exit status N
//	[!bubblewrap] skip         the condition fails the test instead under "make test"
func TestScripts(t *testing.T) {
	t.Parallel()
	binary := testenv.Paddock(t)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": requireStatus},
		Condition: func(name string) (bool, error) {
			if name != "bubblewrap" {
				return false, errors.New("unknown condition " + name)
			}
			return testenv.HasBubblewrap()
		},
	})
}

func requireStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM [ARG...]")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
