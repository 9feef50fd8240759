package box_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestTheAgentHasOnlyItsRuntimeMinimum(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("README.md", "private")
	history := filepath.Dir(h.write(filepath.Join(h.dir, "data/mirror/objects/pack"), "private"))
	h.job.Workspace.ReadOnlyMounts = []string{history}
	h.natively(`say "[" . names(".") . "]", slurp("README.md"), spit("new", "x"), names("/usr/bin") =~ s/ zsh//r, slurp("/etc/os-release"), names("`+history+`")`).
		prints("[]", absent, readOnly, "bash perl python python3 sh", absent, absent)

	h.box = []string{"filesystem: {read: [.]}"}
	h.natively(`say slurp("README.md"), names("`+history+`")`).prints("private", "pack")
}

func TestEachListGrantsWhatItSays(t *testing.T) {
	t.Parallel()
	h := newHost(t, `filesystem: {read: [r], write: [w, made], read_file: [f/r], write_file: [f/w], list: [l], metadata: [m], deny: [r/key, w/key, l/key]}`)
	for name := range strings.FieldsSeq("r/a r/key w/a w/key f/r f/w f/other l/a l/key l/sub/b m/a") {
		h.write(name, "12345")
	}
	h.natively(`
		say names("."), names("f");
		say "read", slurp("r/a"), spit("r/a", "x");
		say "write", spit("w/new", "x"), spit("made/new", "x");
		say "read_file", slurp("f/r"), spit("f/r", "x");
		say "write_file", spit("f/w", "x"), spit("f/new", "x");
		say "list", names("l"), names("l/sub"), slurp("l/a");
		say "metadata", -s "m/a", names("m"), slurp("m/a");
		say "deny", "[" . slurp("r/key") . slurp("w/key") . "]", spit("w/key", "x");
	`).prints(
		"f l m made r w", "r w",
		"read", "12345", readOnly,
		"write", "written", "written",
		"read_file", "12345", readOnly,
		"write_file", "written", readOnly,
		"list", "a sub", "b", denied,
		"metadata", "5", denied, denied,
		"deny", "[]", readOnly,
	).decided()
	if got := h.read("w/new") + h.read("made/new") + h.read("f/w"); got != "xxx" {
		t.Errorf("the host has %q of the agent's writes", got)
	}
}

func TestTheAgentSeesWhatTheShellWrites(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {read: [.], deny: [.env]}")
	h.write(".env", "hush")
	h.natively(`system "/bin/sh", "-c", "printf one > new; printf two > /tmp/new; printf three > ~/new";
		say slurp("new"), slurp("/tmp/new"), slurp("$ENV{HOME}/new")`).prints("one", "two", "three")
}

func TestTheAgentCannotStartWhatItWrites(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {write: [.], exec: [listed]}")
	program, err := os.ReadFile(testenv.Program(t, "true"))
	h.must(err)
	h.write("listed", string(program))
	h.write("unlisted", string(program))
	h.natively(`say start("./listed"), start("./unlisted")`).prints("exit 0", denied)
}

func TestAScriptInTheWorkspaceCanBeTheAgent(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("fix.sh", "#!/usr/bin/env bash\nread -r task; echo \"$task $1\"")
	h.run(strings.NewReader("fix\n"), "./fix.sh", "it").prints("fix it")

	// A script cannot open a file of the host by naming it as its interpreter.
	private := h.write(filepath.Join(h.dir, "private/tool"), "#!/bin/sh\necho ran")
	h.write("peek.sh", "#!"+private)
	h.box = []string{"filesystem: {exec: [peek.sh]}"}
	h.natively(`say slurp("` + private + `")`).prints(absent)
}

func TestTheInterpretersAreOutOfTheAgentsReach(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.natively(`
		my $shell = open(my $out, "-|", "bash", "-c", "echo up; sleep 600") or die;
		print scalar <$out>;
		say names("/.paddock"), scalar grep /^\d+$/, split / /, names("/proc");
		kill 9, $shell;
	`).prints("up", "bin box.sock gateway.sock init", "3") // the init, the agent and the alias
}
