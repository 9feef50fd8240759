package roles

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/sandbox"
)

// readyMadePrograms are the declarations that a role gets by naming a program and nothing else. Each has the
// workspace, and of the credentials only the one for GitHub.
func readyMadePrograms() programs {
	all := programs{}
	for _, line := range []string{"git", "make", "go", "gofmt", "node", "npm", "npx", "python3 -m pytest"} {
		command := strings.Fields(line)
		all[command[len(command)-1]] = sandbox.Program{Command: command, Grants: sandbox.Grants{
			Filesystem: sandbox.Filesystem{Read: []string{"."}, Write: []string{"."}}, Credentials: []string{"GH_TOKEN"},
		}}
	}
	return all
}

// equipped returns a copy of the role as it runs. A stock role in box mode that has been granted nothing gets the
// workspace and the ready-made programs, unless those would go around its rules.
func (r *Role) equipped() Role {
	role := r.clone()
	if box := &role.Sandbox; r.lacksGrants() && !box.hasShellRules() {
		box.Filesystem.Read, box.Filesystem.Write, box.Programs = []string{"."}, []string{"."}, readyMadePrograms()
	}
	return role
}

// lacksGrants reports whether r is a stock role in box mode with no list and no program.
func (r *Role) lacksGrants() bool {
	files := r.Sandbox.Filesystem
	return decidesFiles(r.Sandbox.Mode) && len(r.Sandbox.Programs) == 0 &&
		len(slices.Concat(files.Read, files.Write, files.ReadFile, files.WriteFile, files.List, files.Metadata, files.Exec)) == 0 &&
		slices.Contains(stockNames(), r.Name)
}

// hasShellRules reports whether some rule is about the shell's commands or files.
func (s Sandbox) hasShellRules() bool {
	return s.NoStockPolicy || slices.ContainsFunc(s.Policies, func(p Policy) bool { return policy.ConcernsShell(p.Text) })
}

// warnUnequipped says why a stock role has no git.
func (e *edit) warnUnequipped() {
	if e.role.lacksGrants() && e.role.Sandbox.hasShellRules() {
		e.warn("leaves the role without git, toolchains and the agent's own file tools, since they would go around its rules",
			"declare those that it may have, like programs: {git: {}, go: {}} and filesystem: {read: [src]}", PolicyKey, keyStockPolicy, keyMode)
	}
}
