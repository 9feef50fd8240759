package roles_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

func boxed(keys string) string { return one("sandbox: {mode: box, " + keys + "}") }

func TestProgramsMergeByName(t *testing.T) {
	set := mustResolve(t,
		boxed("programs: {git: {command: [git], filesystem: {read: [/opt/git]}}, make: {command: [make]}}"),
		one("sandbox: {programs: {make: {command: [/usr/bin/make, test], filesystem: {write: [build]}, credentials: []}}}"))
	want := []sandbox.Program{
		{Name: "git", Command: []string{"git"}, Grants: sandbox.Grants{Filesystem: sandbox.Filesystem{Read: []string{"/opt/git"}}}},
		{Name: "make", Command: []string{"/usr/bin/make", "test"}, Grants: sandbox.Grants{Filesystem: sandbox.Filesystem{Write: []string{"build"}}, Credentials: []string{}}},
	}
	if diff := cmp.Diff(want, mustGet(t, set, "r").Sandbox.Spec().Programs); diff != "" {
		t.Error(diff)
	}
}

func TestBoxMistakes(t *testing.T) {
	program := func(keys string) string { return "programs: {git: {" + keys + "}}" }
	server := func(keys string) string {
		return one("mcp: {docs: {command: [docs], " + keys + "}}, sandbox: {mode: box}")
	}
	withKeys := boxed(program("command: [git], filesystem: {read: [~/.ssh]}"))
	watched := boxed(fmt.Sprintf("policy: %q", `forbid(principal, action == Action::"fs:read", resource);`))
	mustResolve(t, withKeys, withKeys)
	mustResolve(t, watched, boxed("filesystem: {deny: [.env]}"))
	mustResolve(t, boxed(""), boxed("filesystem: {read: [.], exec: [bin]}, "+program("command: [git], credentials: [GH_TOKEN]")))
	for want, files := range map[string][]string{
		"programs cannot be enforced in mode claude":        {one("sandbox: {" + program("command: [git]") + "}")},
		"filesystem.list cannot be enforced in mode claude": {one("sandbox: {filesystem: {list: [.]}}")},
		"network.direct cannot be enforced in mode box":     {boxed("network: {direct: true}")},
		"which only a command in mode box can have":         {one("mcp: {docs: {command: [docs], filesystem: {read: [.]}}}")},
		"git has no command":                                {boxed(program("filesystem: {read: [.]}"))},
		"bash is not a name that a program can have":        {boxed("programs: {bash: {command: [bash]}}")},
		"a credential that is not the role's":               {boxed(program("command: [git], credentials: [OTHER_KEY]"))},
		"docs.filesystem.exec is an unknown key":            {server("filesystem: {exec: [bin]}")},
		"docs.filesystem.metadata is an unknown key":        {server("filesystem: {metadata: [.]}")},
		"env.PYTHONPATH cannot be set in mode box":          {one("env: {PYTHONPATH: lib}, sandbox: {mode: box}")},
		"env.LD_PRELOAD cannot be set in mode box":          {one("env: {LD_PRELOAD: x.so}, sandbox: {mode: box}")},

		"gives git network.direct":               {boxed(""), boxed(program("command: [git], network: {direct: true}"))},
		"gives docs network.direct":              {"ceiling: {mcp: true}\n" + boxed(""), server("network: {direct: true}")},
		`gives git "~/.ssh", which is outside`:   {withKeys, boxed(program("command: [cat], filesystem: {read: [~/.ssh]}"))},
		`"/opt/tool", which is outside`:          {boxed(""), boxed(program("command: [/opt/tool]"))},
		`"/usr/bin", which is outside`:           {boxed(""), boxed("filesystem: {exec: [/usr/bin]}")},
		`read adds ".", where the operator's`:    {watched, boxed("filesystem: {read: [.]}")},
		`programs adds "git: git", where`:        {watched, boxed(program("command: [git]"))},
		"the operator gave network.direct for a": {boxed("programs: {a: {command: [a], network: {direct: true}}}"), boxed(program("command: [git]"))},
	} {
		_, err := resolve(files[0], files[1:]...)
		wantProblem(t, err, want)
	}
}

func TestAListThatLinuxCannotEnforceExactlyIsSaidSo(t *testing.T) {
	if warnings := mustResolve(t, boxed("filesystem: {read: [.], write: [src]}")).Warnings(); len(warnings) > 0 {
		t.Errorf("lists that are enforced as written got %v", warnings)
	}
	warnings := fmt.Sprint(mustResolve(t, boxed("filesystem: {write: [src]}, programs: {ls: {command: [ls], filesystem: {list: [docs]}}}")).Warnings())
	for _, want := range []string{"does not stop the agent from reading src", "does not stop ls from seeing docs as it was at the start"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("%q is not in %s", want, warnings)
		}
	}
}

func ruled(effect, action, conditions string) string {
	return fmt.Sprintf("policy: %q", fmt.Sprintf(`@id("r") %s(principal, action == Action::%q, resource) %s;`, effect, action, conditions))
}

func TestARuleCannotGuardABuiltin(t *testing.T) {
	for rule, refused := range map[string]bool{
		ruled("forbid", "shell:exec", `when { context.input.program == "eval" }`):                 true,
		ruled("forbid", "shell:exec", `when { ["rm", "kill"].contains(context.input.program) }`):  true,
		ruled("forbid", "shell:exec", `when { context.input.command like "cd /etc*" }`):           true,
		ruled("permit", "shell:exec", `when { context.input.program != "source" }`):               true,
		ruled("forbid", "shell:exec", `when { context.input.program == "rm" }`):                   false,
		ruled("forbid", "shell:exec", `unless { ["cd", "cat"].contains(context.input.program) }`): false,
		ruled("permit", "shell:exec", `when { context.input.program == "echo" }`):                 false,
		ruled("forbid", "shell:spawn", `when { context.input.program == "test" }`):                false,
	} {
		_, err := roles.Load(roles.File{Name: "paddock.yml", Data: []byte(boxed(rule))}, nil)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "which the shell runs by itself") {
			t.Errorf("%s: %v", rule, err)
		}
	}
}

func TestAListThatDefeatsAForbidIsWarnedOf(t *testing.T) {
	noEnv := ruled("forbid", "fs:read", `when { context.input.relative == ".env" }`) + ", "
	keepTests := ruled("forbid", "fs:delete", `when { context.input.path like "*_test.go" }`) + ", "
	for keys, want := range map[string]string{
		noEnv + "filesystem: {read: [.]}":                   `"r", which does not hold for the agent's own tools, through "."`,
		noEnv + "programs: {git: {}}":                       `does not hold for git, through "."`,
		keepTests + "filesystem: {read: [.], write: [src]}": `through "src"`,
		noEnv + "filesystem: {read: [src]}":                 "",
		noEnv + "filesystem: {read: [.], deny: [.env]}":     "",
		keepTests + "filesystem: {read: [.]}":               "",
	} {
		if got := mustResolve(t, boxed(keys)).Warnings(); (len(got) > 0) != (want != "") || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: warnings %v, want %q", keys, got, want)
		}
	}
}

func TestAStockRoleInABoxIsEquippedUnlessThatUndoesAChoice(t *testing.T) {
	for keys, want := range map[string]int{
		"":                           8,
		"filesystem: {deny: [.env]}": 8,
		ruled("forbid", "net:connect", `when { context.input.port == 80 }`): 8,
		"programs: {go: {}}":           1,
		"filesystem: {read: [docs]}":   0,
		ruled("forbid", "fs:read", ""): 0,
	} {
		role, _ := mustResolve(t, "stock: {sandbox: {mode: box, "+keys+"}}").Get("developer")
		if box := role.Sandbox; len(box.Programs) != want || (box.Filesystem.Write != nil) != (want == 8) {
			t.Errorf("%s gives %+v, want %d programs", keys, box, want)
		}
	}
}

func TestAStockRoleThatStaysUnequippedIsWarnedOfOnce(t *testing.T) {
	got := mustResolve(t, "stock: {sandbox: {mode: box, "+ruled("forbid", "fs:read", "")+"}}").Warnings()
	if len(got) != 1 || !strings.Contains(got[0].Cause, "without git") {
		t.Errorf("warnings: %v", got)
	}
}
