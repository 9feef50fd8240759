package roles

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

// namedList is one of the lists that a program can have.
type namedList struct {
	key     string
	entries *[]string
	grants  bool
}

func grantLists(g *sandbox.Grants) []namedList {
	f := &g.Filesystem
	return []namedList{
		{"read", &f.Read, true}, {"write", &f.Write, true}, {"read_file", &f.ReadFile, true}, {"write_file", &f.WriteFile, true},
		{"list", &f.List, true}, {"deny", &f.Deny, false}, {"deny_write", &f.DenyWrite, false},
	}
}

// grantReaders returns the readers of the keys that a program and a server share.
func grantReaders(g *sandbox.Grants, ok *bool) yamldoc.Readers {
	lists := yamldoc.Readers{}
	for _, l := range grantLists(g) {
		lists[l.key] = into(l.entries, ok, paths().read)
	}
	return yamldoc.Readers{
		"filesystem": func(v yamldoc.Value) { v.Read(lists) },
		"network":    func(v yamldoc.Value) { v.Read(yamldoc.Readers{"direct": into(&g.Direct, ok, yamldoc.Value.Bool)}) },
		"credentials": into(&g.Credentials, ok, func(v yamldoc.Value) ([]string, bool) {
			held, valid := names(yamldoc.Value.Word).read(v)
			return append([]string{}, held...), valid // An empty list is none, and nil is all of the role's.
		}),
	}
}

func cloneGrants(g sandbox.Grants) sandbox.Grants {
	for _, l := range grantLists(&g) {
		*l.entries = slices.Clone(*l.entries)
	}
	g.Credentials = slices.Clone(g.Credentials)
	return g
}

// showGrants describes the grants after a command. It is empty if there are none.
func showGrants(g sandbox.Grants) string {
	var parts []string
	for _, l := range grantLists(&g) {
		if len(*l.entries) > 0 {
			parts = append(parts, l.key+" "+strings.Join(*l.entries, " "))
		}
	}
	if g.Direct {
		parts = append(parts, "direct network")
	}
	if g.Credentials != nil {
		parts = append(parts, "credentials ["+strings.Join(g.Credentials, " ")+"]")
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// operatorOnlyGrant names a grant that reaches beyond the workspace and the gateway, or returns "".
func operatorOnlyGrant(g sandbox.Grants) string {
	if g.Direct {
		return "network.direct"
	}
	for _, l := range grantLists(&g) {
		if outside := paths().hostPaths(*l.entries); l.grants && len(outside) > 0 {
			return yamldoc.Quote(outside[0]) + ", which is outside the workspace"
		}
	}
	return ""
}
