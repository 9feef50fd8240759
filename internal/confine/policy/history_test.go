package policy_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	fewDeletes = `@id("few-deletes") forbid(principal, action == Action::"fs:delete", resource) when { context.permitted["fs:delete"] >= 20 };`
	quietAfter = `
@mark("env") permit(principal, action == Action::"fs:read", resource) when { context.input.relative like "*.env" };
@id("quiet") forbid(principal, action == Action::"net:connect", resource) when { context.marks.contains("env") };`
)

func TestACountHoldsUnderARace(t *testing.T) {
	p, log := build(t, policy.Rules{}, fewDeletes)
	end := log.BeginProbes()
	p.Decide(file(policy.FSDelete, "probe"))
	end()
	p.Decide(file(policy.FSDelete, "/etc/refused"))
	p.Admits(file(policy.FSDelete, "asked"))
	var allowed atomic.Int64
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			if p.Decide(file(policy.FSDelete, "a")).Allowed {
				allowed.Add(1)
			}
		})
	}
	wg.Wait()
	if allowed.Load() != 20 {
		t.Errorf("%d deletes were allowed, want 20", allowed.Load())
	}
	expect(t, p, step{file(policy.FSDelete, "a"), "-few-deletes"}, step{file(policy.FSWrite, "a"), "+stock: workspace"})
}

func TestAMarkEndsTheNetworkAndWhatIsOpen(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*"}}, quietAfter)
	ended := map[string]bool{}
	hold := func(name string, d policy.Decision) func() {
		return p.Track(connect("a.test"), d, func() { ended[name] = true })
	}
	d := p.Decide(connect("a.test"))
	hold("open", d)
	hold("released", d)()
	expect(t, p,
		step{file(policy.FSRead, "main.go"), "+stock: workspace"},
		step{file(policy.FSRead, "conf/secrets/.env"), "-filesystem.deny: conf/secrets"},
		step{connect("a.test"), "+network.allow: *"},
	)
	if len(ended) > 0 {
		t.Fatalf("ended too soon: %v", ended)
	}
	expect(t, p, step{file(policy.FSRead, ".env"), "+stock: workspace"}, step{connect("a.test"), "-quiet"})
	hold("late", d)
	if !ended["open"] || !ended["late"] || ended["released"] {
		t.Errorf("ended %v, want open and late", ended)
	}
}

func TestAHeldRequestIsNotEndedByItsOwnCount(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*"}}, `@id("limit") forbid(principal, action == Action::"net:connect", resource)
		when { context.permitted["net:connect"] >= 1 || context.permitted["fs:write"] >= 2 };`)
	ended := false
	p.Track(connect("a.test"), p.Decide(connect("a.test")), func() { ended = true })
	expect(t, p, step{connect("a.test"), "-limit"}, step{file(policy.FSWrite, "a"), "+stock: workspace"})
	if ended {
		t.Fatal("the one permitted connection was ended")
	}
	if p.Decide(file(policy.FSWrite, "a")); !ended {
		t.Error("the connection outlived the second write")
	}
}

func TestMarksBelongToTheirSource(t *testing.T) {
	p, _ := build(t, policy.Rules{}, `
@mark("tested") permit(principal, action == Action::"shell:exec", resource) when { context.input.program == "test" };
@id("after-tests") permit(principal, action == Action::"net:connect", resource) when { context.marks.contains("tested") };
@id("trap") @mark("tried") forbid(principal, action == Action::"shell:exec", resource) when { context.input.program == "sudo" };
@id("sprung") forbid(principal, action, resource) when { context.marks.contains("tried") };`,
		`@mark("tested") permit(principal, action == Action::"shell:exec", resource);`)
	expect(t, p,
		step{command(policy.ShellExec, "ls"), "+stock: shell"}, step{connect("a.test"), "-default-deny"},
		step{command(policy.ShellExec, "test"), "+stock: shell"}, step{connect("a.test"), "+after-tests"},
		step{command(policy.ShellExec, "sudo"), "-trap"}, step{connect("a.test"), "-sprung"},
	)
}

// BenchmarkDecide is the worst case: all 50 rules are for the action, and two of them look back.
func BenchmarkDecide(b *testing.B) {
	var text strings.Builder
	text.WriteString(`forbid(principal, action, resource) when { context.permitted["fs:delete"] >= 20 };
@mark("env") forbid(principal, action == Action::"fs:read", resource) when { context.marks.contains("env") };`)
	for i := range 48 {
		fmt.Fprintf(&text, `forbid(principal, action == Action::"fs:read", resource) when { context.input.path like "*/secret%d/*" };`, i)
	}
	for _, c := range []struct {
		name  string
		texts []string
	}{{"baseline-no-rules", nil}, {"50-rules", []string{text.String()}}} {
		b.Run(c.name, func(b *testing.B) {
			p, _ := build(b, policy.Rules{}, c.texts...)
			req := file(policy.FSRead, "internal/confine/policy/policy.go")
			b.ReportAllocs()
			for b.Loop() {
				if !p.Decide(req).Allowed {
					b.Fatal("refused")
				}
			}
		})
	}
}
