package box_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestACommandIsDecidedWhereverItHides(t *testing.T) {
	t.Parallel()
	ways := []string{
		`rm victim`, `c=r; ${c}m victim`, `/bin/rm victim`, `/usr/bin/rm victim`, `command rm victim`, `exec rm victim`,
		`eval 'r''m victim'`, `echo 'rm victim' > s; source s`, `echo 'rm victim' | sh`, `(exec -a ls rm victim)`, `awk 'BEGIN { system("rm victim") }'`,
		`echo victim | xargs rm`, `find . -name victim -exec rm {} \;`, `echo $(rm victim)`, "echo `rm victim`", `cat <(rm victim)`,
		`env rm victim`, `timeout 60 rm victim`, `f() { rm victim; }; f`, `trap 'rm victim' EXIT`, `rm victim & wait`,
		`printf '#!/bin/rm\n' > victim2; chmod +x victim2; ./victim2`, `ln -s /bin/rm gone; ./gone victim`,
	}
	h := newHost(t)
	h.forbid("no-rm", policy.ShellExec, `context.input.program == "rm"`)
	h.write("victim", "alive")
	var script strings.Builder
	for i, way := range ways {
		h.write(fmt.Sprint("way", i), way)
		fmt.Fprintf(&script, "bash way%d 2>&1 | grep -q '(no-rm)' || cat way%[1]d\n", i)
	}
	h.bash(script.String() + "unlink way0 && echo unlinked").prints("unlinked")
	if h.read("victim") != "alive" {
		t.Error("the victim was removed")
	}
}

func TestNothingIsPermittedWithoutTheStockPolicy(t *testing.T) {
	t.Parallel()
	h := newHost(t, "stock_policy: false")
	h.rules = `@id("cat") permit(principal, action == Action::"shell:exec", resource) when { context.input.program == "cat" };
		@id("docs") permit(principal, action == Action::"fs:read", resource) when { context.input.path like "*.md" };`
	h.write("docs/a.md", "open\n")
	h.write("docs/a.go", "closed\n")
	h.bash(`cat docs/a.md docs/a.go; ls`).says("open", "(default-deny)").neverSays("closed").decided(
		"allowed shell:exec cat by cat", "allowed fs:read docs/ by docs",
		"refused fs:read docs/a.go by default-deny", "refused shell:exec ls by default-deny",
	)
}

func TestAnUndeclaredProgramIsRefusedWhateverPolicySays(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.rules = `permit(principal, action, resource);`
	program, err := os.ReadFile("/bin/true")
	h.must(err)
	h.write("built", string(program))
	h.bash(`perl -e 1; echo $?; ./built; echo $?; nosuchprogram; echo $?; [ -x /usr/bin/perl ] || [ ! -x /bin/cat ] || echo unusable`).
		says("(undeclared-program)", "sandbox.programs", "126", "(undeclared-program)", "126", "not found", "127", "unusable")
}

func TestNoPermitReachesPastTheHardLimits(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {deny: [.env], deny_write: [vendor]}")
	h.rules = `@id("all") permit(principal, action, resource);`
	h.write(".env", "hush")
	h.write("vendor/lib.go", "kept\n")
	stranger := h.write(filepath.Join(h.dir, "data/other/work/file"), "hush")
	outside := h.hostDir()
	h.write(outside+"/file", "permitted\n")
	h.bash(fmt.Sprintf(`cat %s/file vendor/lib.go
		cat .env; echo x > vendor/lib.go; cat %s; cat %s/paddock.yml; echo x > "$SSL_CERT_FILE"`, outside, stranger, h.dir)).
		says("permitted", "kept", "(filesystem.deny: .env)", "(filesystem.deny_write: vendor)", "(hidden-path)", "(hidden-path)", "(filesystem.deny_write").
		neverSays("hush")
}

func TestAPermitOpensOnlyWhatItNamesOfTheHost(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	dir := h.hostDir()
	h.write(dir+"/data/a.csv", "permitted\n")
	h.write(dir+"/data/b.key", "hush")
	h.write(dir+"/other", "hush")
	h.rules = fmt.Sprintf(`permit(principal, action == Action::"fs:read", resource)
		when { context.input.path == "%s/data" || context.input.path like "%[1]s/data/*.csv" };`, dir)
	h.bash(`cd `+dir+`/data; ls; cat *.csv b.key; test -e ../other || echo unseen; echo x > a.csv`).
		says("a.csv\nb.key\npermitted", "(default-deny)", "unseen", "(default-deny)").neverSays("hush")
}

func TestConfigurationIsProtectedInADirectoryThatStays(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.job.Workspace.Throwaway = false
	h.write(".git/config", "kept")
	h.bash(`echo x > .git/description && echo written
		echo x > .git/config; echo x > .bashrc; mkdir x; ln -s x .claude; mv .git moved`).
		says("written", "(protected-path)", "(protected-path)", "(protected-path)", "(protected-path)")
	if got := h.read(".git/config") + h.read(".bashrc"); got != "keptabsent" {
		t.Errorf("the workspace holds %q", got)
	}
}

// A .git that is a file names the directory whose config and hooks git will obey.
func TestAPointerToAGitDirectoryIsProtected(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.job.Workspace.Throwaway = false
	h.write("module/.git", "gitdir: ../kept")
	h.bash(`echo x > module/file && echo written; echo 'gitdir: mine' > module/.git; ln module/.git alias`).
		says("written", "(protected-path)", "(protected-path)")
	if got := h.read("module/.git") + h.read("alias"); got != "gitdir: ../keptabsent" {
		t.Errorf("the workspace holds %q", got)
	}
}

func TestPythonIsDecidedHoweverTheShellStartsIt(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	h := newHost(t)
	h.write("script", "#!/usr/bin/env python3\nprint('ran')\n")
	h.bash(`python3 script; ./script`).prints("ran", "ran")
	h.forbid("no-python", policy.ShellExec, `context.input.program == "python3"`)
	h.bash(`python3 script; ./script; ln -s "$(command -v python3)" other; ./other script`).says("(no-python)").neverSays("ran")
}

func TestRulesLookBack(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.forbid("few-deletes", policy.FSDelete, `context.permitted["fs:delete"] >= 3`)
	for i := range 5 {
		h.write(fmt.Sprint("dir/", i), "")
	}
	h.bash(`rm -r dir; ls dir | wc -l`).says("(few-deletes)", "\n2")
}

// drive has the agent start a script, read its first line and then do something to it.
func drive(script, then string) string {
	return `my $pid = open(my $out, "-|", "bash", "-c", q{` + script + `}) or die; print scalar <$out>;` + then +
		`; print <$out>; close $out; say "exit " . ($? >> 8);`
}

func TestOutputStreamsAndSignalsArrive(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {real: {command: [/bin/sh, -c]}}")
	h.natively(
		drive(`echo one; sleep 600; echo never`, `kill TERM => $pid`)+
			drive(`trap 'echo trapped; exit 3' INT; echo two; while :; do sleep 0.01; done`, `kill INT => $pid`)+
			drive(`real 'trap "echo tidied; exit 4" TERM; echo three; while :; do sleep 0.01; done 2>/dev/null'`, `kill TERM => $pid`)+
			drive(`bash -c 'echo four; sleep 600' | cat`, `kill HUP => $pid`),
	).prints("one", "exit 143", "two", "trapped", "exit 3", "three", "tidied", "exit 4", "four", "exit 129")
}

func TestAScriptEndsWhenItsReaderGoes(t *testing.T) {
	t.Parallel()
	newHost(t).natively(`open(my $out, "-|", "bash", "-c", "while :; do echo y; done") or die;
		print scalar <$out>; close $out; say $? >> 8`).prints("y", "141")
}

func TestAnEndlessOrGreedyScriptEndsOnlyItsCall(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {read: [.]}")
	h.natively(drive(`echo endless; while :; do echo >> count; done`, `kill KILL => $pid`)+`
		say start("bash", "-c", 'x=0123456789abcdef; while :; do x=$x$x; done') ne "exit 0";
		say start("python3", "-c", "bytearray(2 << 30)");
		my $before = -s "count";
		say start("bash", "-c", "sleep 0.05; echo still here"), $before == -s "count";
	`).says("endless", "cannot allocate", "1", "MemoryError", "exit 1", "still here\nexit 0\n1")
}

func TestCallsRunAtOnceAndShareNothing(t *testing.T) {
	t.Parallel()
	newHost(t).natively(`
		open(my $out, "-|", "bash", "-c", 'until [ -e /tmp/go ]; do sleep 0.01; done; echo released') or die;
		start("bash", "-c", 'export LEFT=over; f() { :; }; cd /tmp; sleep 600 & touch go');
		print <$out>;
		start("bash", "-c", 'echo "[$LEFT] ${PWD##*/}"; type f 2>/dev/null') for 1..2;
	`).prints("released", "[] work", "[] work")
}

func TestManyJobsRunAtOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell(""))
	h.write("file", "")
	h.bash(`for i in $(seq 100); do cat file file file & done; wait; real 'echo started'`).prints("started")
}

func TestTheShellHasRgAndJq(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	testenv.Program(t, "rg")
	testenv.Program(t, "jq")
	h.write("src/a.json", `{"todo": [1, 2]}`+"\n")
	h.bash(`rg -n todo < /dev/null; rg --no-heading -t json --files; echo todo | rg -c todo; jq -c .todo src/a.json`).
		prints(`src/a.json:1:{"todo": [1, 2]}`, "src/a.json", "1", "[1,2]")
}
