package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestTheLogGroupsAndCounts(t *testing.T) {
	var stream strings.Builder
	log := policy.NewLog(&stream)
	p, err := policy.New(policy.Rules{Allow: []string{"a.test", "idle.test"}, Files: files()}, log)
	if err != nil {
		t.Fatal(err)
	}
	end := log.BeginProbes()
	p.Decide(connect("probe.test"))
	end()
	for _, req := range []policy.Request{
		file(policy.FSRead, "src/a.go"), file(policy.FSRead, "src/deep/b.go"), file(policy.FSRead, "conf/secrets/k"), file(policy.FSWrite, "/data/s1/tmp/a/b"),
		command(policy.ShellExec, "ls", "-l"), connect("a.test"), connect("b.test:8080"), granted(call("docs", "search"), "mcp: docs"),
	} {
		p.Decide(req)
	}
	want := policy.Summary{
		Tallies: []policy.Tally{
			{Action: policy.FSRead, Target: "conf/secrets/k", Rule: "filesystem.deny: conf/secrets", Count: 1},
			{Action: policy.NetConnect, Target: "b.test:8080", Rule: policy.DefaultDeny, Count: 1},
			{Action: policy.FSRead, Target: "src/", Allowed: true, Rule: "stock: workspace", Count: 2},
			{Action: policy.FSWrite, Target: "/data/s1/tmp/", Allowed: true, Rule: "stock: temp", Count: 1},
			{Action: policy.MCPCall, Target: "docs tools/call search", Allowed: true, Rule: "mcp: docs", Count: 1},
			{Action: policy.NetConnect, Target: "a.test:443", Allowed: true, Rule: "network.allow: a.test", Count: 1},
			{Action: policy.ShellExec, Target: "ls", Allowed: true, Rule: "stock: shell", Count: 1},
		},
		Probes:    []policy.Tally{{Action: policy.NetConnect, Target: "probe.test:443", Rule: policy.DefaultDeny, Count: 1}},
		Grantable: []string{"b.test:8080"},
		Unused:    []string{"idle.test"},
	}
	if diff := cmp.Diff(want, log.Summary()); diff != "" {
		t.Error(diff)
	}
	if got := stream.String(); strings.Count(got, "\n") != 9 || !strings.Contains(got, `"target":"/data/s1/work/src/deep/b.go"`) {
		t.Errorf("the stream should have every decision in full:\n%s", got)
	}
}

func TestAFloodCrowdsOutNoOtherKindOfDecision(t *testing.T) {
	p, log := build(t, policy.Rules{})
	for i := range 1000 {
		p.Decide(command(policy.ShellExec, fmt.Sprint(i, strings.Repeat("é", 1000))))
	}
	p.Decide(connect("a.test"))
	got := log.Summary()
	if len(got.Tallies) != 201 || got.UnlistedAllowed != 800 || got.Tallies[0].Target != "a.test:443" || len(got.Tallies[1].Target) > 310 {
		t.Errorf("%d tallies, %d unlisted, starting with %v", len(got.Tallies), got.UnlistedAllowed, got.Tallies[:2])
	}
}

func TestACommandIsLoggedWithItsArgumentsAndNoSecret(t *testing.T) {
	var stream strings.Builder
	p, err := policy.New(policy.Rules{}, policy.NewLog(&stream).Masking(strings.NewReplacer("made-up-key", "***").Replace))
	if err != nil {
		t.Fatal(err)
	}
	p.Decide(command(policy.ShellSpawn, "git", "push", "--token=made-up-key"))
	p.Decide(command(policy.ShellExec, "cat", strings.Repeat("x", 4090)+"made-up-key and more", "last"))
	if got := stream.String(); !strings.Contains(got, `"args":["push","--token=***"]`) || !strings.Contains(got, `x*** an…"]`) || strings.Contains(got, "made") {
		t.Errorf("the stream is\n%s", got)
	}
}

func TestNoFloodKeepsARefusalOutOfTheStream(t *testing.T) {
	var stream strings.Builder
	log := policy.NewLog(&stream)
	p, err := policy.New(policy.Rules{Files: files()}, log)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 4000 {
		p.Decide(file(policy.FSRead, fmt.Sprint("src/", i%100)))
	}
	for range 2000 {
		p.Decide(command(policy.ShellExec, "cat", strings.Repeat("x", 4000)))
		p.Decide(command(policy.ShellSpawn, "undeclared", strings.Repeat("x", 4000)))
	}
	p.Decide(connect("refused.test"))
	log.Flush()
	got := stream.String()
	if reads := strings.Count(got, `"fs:read"`); reads != 101 || !strings.Contains(got, `"target":"src/","allowed":true,"rule":"stock: workspace","count":3900`) {
		t.Errorf("%d lines for 100 files that were read 40 times, ending in %s", reads, got[len(got)-500:])
	}
	if len(got) > 6<<20 || !strings.Contains(got, `"target":"refused.test:443"`) {
		t.Errorf("the stream has %d bytes, or lacks the refused host", len(got))
	}
}
