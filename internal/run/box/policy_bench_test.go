package box

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/box/internal/files"
	"github.com/paddock-app/paddock/internal/run/box/internal/shell"
	"github.com/paddock-app/paddock/sandbox"
)

type noPolicy struct{}

func (noPolicy) Decide(policy.Request) policy.Decision { return policy.Decision{Allowed: true} }
func (noPolicy) Admits(policy.Request) bool            { return true }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkSearchPolicy runs grep -rn over 5,000 files under 50 rules. The target is at most 1.5 times
// the baseline, which is the same interpreter and broker with no policy. Neither has a jail.
func BenchmarkSearchPolicy(b *testing.B) {
	testenv.Bubblewrap(b) // for a host on which box mode runs
	reach := sandbox.Reach{Workspace: testenv.ShortDir(b), Home: testenv.ShortDir(b), Temp: testenv.ShortDir(b)}
	for i := range 5000 {
		name := filepath.Join(reach.Workspace, fmt.Sprintf("src/p%d/f%d.go", i/50, i))
		must(b, os.MkdirAll(filepath.Dir(name), 0o755))
		must(b, os.WriteFile(name, []byte(strings.Repeat("// An ordinary line of source.\n", 100)+"// TODO\n"), 0o644))
	}
	var text strings.Builder
	for i := range 50 {
		fmt.Fprintf(&text, `forbid(principal, action == Action::"fs:read", resource) when { context.input.path like "*/secret%d/*" };`+"\n", i)
	}
	rules, err := policy.New(policy.Rules{Files: Files(reach), Sources: []policy.Source{{File: "bench", Line: 1, Text: text.String()}}}, policy.NewLog(nil))
	must(b, err)
	b.Run("baseline-no-policy", func(b *testing.B) { search(b, reach, noPolicy{}) })
	b.Run("policy", func(b *testing.B) { search(b, reach, rules) })
}

func search(b *testing.B, reach sandbox.Reach, rules files.Policy) {
	socket := filepath.Join(testenv.ShortDir(b), "socket")
	listener, err := sandbox.Listen(socket)
	must(b, err)
	defer listener.Close()
	broker := &Broker{config: Config{Policy: rules}, files: newDecider(rules, reach), ctx: b.Context()}
	go broker.accept(listener, maxQuestions, broker.serveInterpreter)
	interpreter, err := shell.New(socket, nil)
	must(b, err)
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	must(b, err)
	defer null.Close()
	for b.Loop() {
		ours, theirs, err := socketPair()
		must(b, err)
		go interpreter.Serve(wire.NewConn(theirs)) //nolint:errcheck // the reply tells
		call := wire.Request{Op: wire.Call, Path: reach.Workspace, Args: []string{"bash", "-c", "grep -rn TODO src"}, Env: []string{"PATH=/bin"}}
		reply, _, err := wire.NewConn(ours).Ask(call, null, null, null)
		if _ = ours.Close(); err != nil || reply.Code != 0 {
			b.Fatalf("%+v, %v", reply, err)
		}
	}
}
