package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPostureFollowsTheSpec(t *testing.T) {
	t.Parallel()
	type claims map[string]bool
	for name, test := range map[string]struct {
		spec     Spec
		stopped  claims
		widening string
	}{
		"default": {stopped: claims{
			"writing outside the workspace and its own home": true, "reaching any host": true,
			"seeing the real value": true,
		}},
		"paths in the workspace": {
			spec: Spec{Filesystem: Filesystem{Write: []string{"build"}, Deny: []string{".env"}, DenyWrite: []string{"go.mod"}}},
			stopped: claims{
				"opening the workspace's copy of .env": true, "writing the workspace's copy of go.mod": true,
				"reading .env": false, "committing another version of .env and go.mod": false,
			},
		},
		"a full path into the workspace": {
			spec:    Spec{Workspace: "/work", Filesystem: Filesystem{Deny: []string{"/work/.env", "/workshop"}}},
			stopped: claims{"reading /work/.env": false, "reading or writing /workshop": true},
		},
		"a denied file in a container": {spec: Spec{Mode: Container, Filesystem: Filesystem{Deny: []string{".env"}}}, stopped: claims{"reading .env": false}},
		"a denied file in a box":       {spec: Spec{Mode: Box, Filesystem: Filesystem{Deny: []string{".env"}}}, stopped: claims{"reading .env": false}},
		"a denied file under Claude Code": {
			Spec{Enforcer: ClaudeCode, Filesystem: Filesystem{Deny: []string{".env"}}}, claims{"reading .env": false, "domain fronting": false}, "enforcer claude-code",
		},
		"any host but one": {
			Spec{Network: Network{Allow: []string{"*"}, Deny: []string{"c.example"}}}, claims{"a denied host under another name": false}, "network.allow has *",
		},
		"hosts": {
			spec: Spec{
				Network:     Network{Allow: []string{"b.example"}, Deny: []string{"c.example"}},
				Credentials: []Credential{{Name: "KEY", Hosts: []string{"a.example"}}, {Name: "GH_TOKEN", Hosts: []string{"api.github.com"}}},
			},
			stopped: claims{"any host but GitHub, a.example and b.example": true, "reaching c.example": true, "using KEY at a.example": false},
		},
		"no token": {
			spec:    Spec{Network: Network{Allow: []string{"b.example"}}},
			stopped: claims{"any host but b.example": true, "whatever it has read to b.example": false, "inside TLS to b.example (domain fronting)": false},
		},
		"any host denied": {
			spec: Spec{Network: Network{Allow: []string{"*"}, Deny: []string{"*"}}}, stopped: claims{"reaching *": true},
		},
		"write":         {Spec{Filesystem: Filesystem{Write: []string{"/cache"}}}, claims{"home and temp and /cache": true}, "filesystem.write"},
		"write above":   {Spec{Filesystem: Filesystem{Write: []string{"a/../.."}}}, claims{"home and temp and a/../..": true}, "filesystem.write"},
		"write root":    {Spec{Filesystem: Filesystem{Write: []string{"/"}}}, claims{"writing anything": false}, "filesystem.write"},
		"read home":     {Spec{Filesystem: Filesystem{Read: []string{"~"}}}, claims{"unless a list names one": true}, "filesystem.read"},
		"read root":     {Spec{Filesystem: Filesystem{Read: []string{"/"}}}, claims{"the rest of the machine": false}, "whole machine"},
		"socket":        {Spec{Filesystem: Filesystem{Sockets: []string{"/run/db"}}}, claims{"other than /run/db": true}, "filesystem.sockets"},
		"unrestricted":  {Spec{Filesystem: Filesystem{Unrestricted: true}}, claims{"git configuration": false}, "filesystem.unrestricted"},
		"any host":      {Spec{Network: Network{Allow: []string{"*"}}}, claims{"any public host": false}, "network.allow has *"},
		"any on a port": {Spec{Network: Network{Allow: []string{"*:443"}}}, claims{"any public host": false}, "network.allow has *"},
		"direct":        {Spec{Network: Network{Direct: true}}, claims{"around the gateway": false}, "network.direct"},
		"none":          {Spec{Mode: None}, claims{"the App's private key": false, "reaching any host": false}, "mode none confines nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.spec.Mode == "" {
				test.spec.Mode = Claude
			}
			posture := Describe(test.spec)
			for what, want := range test.stopped {
				if got, err := stops(posture, what); err != nil || got != want {
					t.Errorf("stopped from %q = %v (%v), want %v", what, got, err, want)
				}
			}
			widenings := strings.Join(posture.Widenings, "\n")
			if (test.widening == "") != (widenings == "") || len(posture.Widenings) > 1 || !strings.Contains(widenings, test.widening) {
				t.Errorf("the widenings are %q, want one with %q", posture.Widenings, test.widening)
			}
		})
	}
}

func TestEveryModeDescribesEveryArea(t *testing.T) {
	t.Parallel()
	for _, mode := range Modes() {
		rows := Describe(Spec{Mode: mode}).Rows
		for _, area := range []Area{AreaFilesystem, AreaNetwork, AreaCredentials, AreaProcesses} {
			if !slices.ContainsFunc(rows, func(row Row) bool { return row.Area == area && len(row.Enforced)+len(row.NotEnforced) > 0 }) {
				t.Errorf("mode %s says nothing about %s", mode, area)
			}
		}
	}
}

func TestAnOpenSandboxAdmitsAllThatItsDescriptionDid(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		described, built := Describe(f.spec()), f.open().Posture()
		if diff := cmp.Diff(described.Widenings, built.Widenings); diff != "" {
			t.Error(diff)
		}
		for _, row := range described.Rows {
			for _, gap := range row.NotEnforced {
				if !slices.ContainsFunc(built.Rows, func(row Row) bool { return slices.Contains(row.NotEnforced, gap) }) {
					t.Errorf("the open sandbox does not admit to %q", gap)
				}
			}
		}
	})
}
