package box_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

// realShell declares the host's sh as the program "real".
func realShell(grants string) string {
	return "programs: {real: {command: [/bin/sh, -c], " + grants + "}}"
}

func TestAProgramHasPipesAndTakesOnlyWhatItReads(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell("filesystem: {read: [.]}"))
	h.write("lines", "a\nb\n")
	h.write("sub/file", "")
	h.run(strings.NewReader("from the agent\n"), "bash", "-c", `
		real cat
		seq 50000 | real 'wc -l' | tr -d ' '
		while read -r x; do real "echo $x"; done < lines
		cat lines | cat | while read -r x; do real "echo $x"; done
		real 'echo out; echo err >&2; echo out; exit 3' > log 2>&1; echo $? $(cat log)
		(cd sub && X=set real 'echo $X; ls')
		real yes | head -1
		echo one | xargs -I{} real 'echo {}'
	`).prints("from the agent", "50000", "a", "b", "a", "b", "3 out err out", "set", "file", "y", "one")
}

func TestAProgramHasNoRouteBack(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell(""))
	h.write("README.md", "private")
	h.bash(`echo x > ~/agents
		real 'ls /.paddock; bash -c "echo \$BASH_VERSION" | grep -c release; ls -A . ~ | grep -c "agents\|README"'`).
		prints("gateway.sock", "init", "1", "0")
}

func TestAProgramEndsWithItsWholeTree(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell("filesystem: {write: [.]}"))
	h.bash(`
		real 'setsid sh -c "while :; do echo >> left; done" & until [ -s left ]; do :; done'
		before=$(wc -c < left); sleep 0.05; [ $before = $(wc -c < left) ] && echo ended
		timeout -s KILL --foreground 0.2 real 'trap "" TERM; sleep 600'; echo $?
	`).prints("ended", "137")
}

func TestCommandsAndProgramsShareTemp(t *testing.T) {
	t.Parallel()
	newHost(t, realShell("")).bash(`echo one > /tmp/m; real 'cat /tmp/m; echo two > /tmp/n'; cat /tmp/n`).prints("one", "two")
}

func TestALinkInTempCannotMoveAProgramsGrant(t *testing.T) {
	t.Parallel()
	h, listed := newHost(t), testenv.ShortDir(t)
	h.write(listed+"/a", "granted\n")
	h.box = []string{realShell("filesystem: {read: [" + listed + "]}")}
	h.bash(`real 'cat ` + listed + `/a'`).prints("granted")
	h.bash(`mkdir /tmp/elsewhere; ln -s elsewhere `+listed+`; real 'cat /tmp/elsewhere/a'; echo $?`).says(listed, "126").neverSays("granted")
}

func TestAScriptRunsIfItsInterpreterIsDeclared(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("lib/tool.pl", "#!/usr/bin/env perl\nprint qq(ran @ARGV\\n)")
	h.write("direct.pl", "#!"+testenv.Program(t, "perl")+" -l\nprint q(direct)")
	const script = `ln -sf lib/tool.pl tool; ./tool a; echo b | xargs ./tool; ./direct.pl`
	h.bash(script).says("(undeclared-program)", "perl").neverSays("ran ")
	h.box = []string{"programs: {perl: {command: [perl], filesystem: {read: [.]}}}"}
	h.bash(script).prints("ran a", "ran b", "direct")
}

func TestAProgramGetsNoMoreOfAFileThanWasDecided(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell(""))
	h.forbid("frozen", policy.FSWrite, `context.input.relative == "frozen"`)
	h.forbid("blind", policy.FSRead, `context.input.relative == "blind"`)
	h.write("frozen", "kept\n")
	h.write("blind", "hush\n")
	h.bash(`real 'cat; chmod 0 /dev/stdin' < frozen; real 'exec 3>&1; timeout 0.1 cat /proc/$$/fd/3 >&2; echo added' >> blind
		real 'ls /dev/stdin/' < .`).says("kept", "standard streams must be").neverSays("hush")
	if info, err := os.Stat(h.path("frozen")); err != nil || info.Mode() != 0o755 || h.read("blind") != "hush\nadded" {
		t.Errorf("frozen has mode %v (%v), and blind holds %q", info.Mode(), err, h.read("blind"))
	}
}

func TestAProgramKeepsItsHome(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {one: {command: [/bin/sh, -c]}, two: {command: [/bin/sh, -c]}}")
	h.bash(`one 'echo cached > ~/cache'; one 'cat ~/cache'; two 'cat ~/cache'`).says("cached", absent)
}

func TestCredentialsCanBeNarrowed(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {all: {command: [/usr/bin/env]}, some: {command: [/usr/bin/env], credentials: [A_KEY]}, none: {command: [/usr/bin/env], credentials: []}}")
	h.settings = "credentials: {A_KEY: {value: '${A}', hosts: [a.test]}, B_KEY: {value: '${B}', hosts: [b.test]}}"
	h.role = []string{"credentials: [A_KEY, B_KEY]"}
	h.bash(`export COPY_KEY="is $B_KEY"; for p in all some none; do echo $p $($p | grep -o '^[A-Z]*_KEY'); done; all`).
		says("all A_KEY B_KEY COPY_KEY\nsome A_KEY\nnone\n").neverSays(realKey)
}

func TestReservedVariablesCannotBeSet(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {show: {command: [/usr/bin/env]}}")
	h.bash(`export LD_PRELOAD=evil DYLD_X=evil PYTHONPATH=evil NODE_OPTIONS=evil BASH_ENV=evil https_proxy=evil SSL_CERT_FILE=evil PLAIN=kept
		PATH=evil:$PATH show; python3 -c 'import os; print({k: v for k, v in os.environ.items()})'`).
		says("PLAIN=kept", "https_proxy=http://127.0.0.1", "'PLAIN': 'kept'").neverSays("evil")
}

func TestWhatTheRoleDeniesItDeniesToPrograms(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {deny: [.env], deny_write: [vendor]}", realShell("filesystem: {write: [.]}"))
	h.write(".env", "hush")
	h.write("vendor/lib.go", "kept")
	h.bash(`real 'echo x > new && echo written; cat .env; echo x > vendor/lib.go'`).says("written", readOnly).neverSays("hush")
}

func TestALinkCannotChooseAProgramsGrants(t *testing.T) {
	t.Parallel()
	h := newHost(t, realShell("filesystem: {read: [docs]}"))
	h.write("docs/a", "open\n")
	h.write("private/a", "hush")
	outside := filepath.Dir(h.write(filepath.Join(h.dir, "outside/a"), "hush"))
	h.bash(`real 'cat docs/a'; rm -r docs; ln -s private docs; real 'cat docs/a'; rm docs; ln -s `+outside+` docs; real 'cat docs/a'`).
		says("open", "goes through a symbolic link", "goes through a symbolic link").neverSays("hush")
}

func TestAListedPathOfTheHostIsOpenToTheShell(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	listed, other := h.write(filepath.Join(h.dir, "listed/a"), "open\n"), h.write(filepath.Join(h.dir, "other/a"), "hush")
	h.box = []string{fmt.Sprintf("filesystem: {read: [%s]}", filepath.Dir(listed))}
	h.bash(fmt.Sprintf("cat %s; echo x > %[1]s; cat %s", listed, other)).says("open", "paddock refused this").neverSays("hush")
	if content, _ := os.ReadFile(listed); string(content) != "open\n" {
		t.Errorf("a path that is listed for reading holds %q", content)
	}
}

func TestThePostureListsEveryProcess(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {write: [src]}", realShell("filesystem: {read: [docs]}, network: {direct: true}"))
	h.role = []string{"mcp: {docs: {command: [/bin/cat], filesystem: {read_file: [README.md]}}}"}
	posture := h.load().Posture(h.job.Role)
	for _, want := range []struct {
		process string
		area    sandbox.Area
		text    string
	}{
		{"agent", sandbox.AreaFilesystem, "reading src, since a mount that can be written can be read"},
		{"shell and Python", sandbox.AreaProcesses, "without a decision"},
		{"program real", sandbox.AreaFilesystem, "reading outside docs"},
		{"program real", sandbox.AreaNetwork, "no decision and no record"},
		{"MCP server docs", sandbox.AreaFilesystem, "reading outside README.md"},
	} {
		var text string
		for _, row := range posture.Rows {
			if row.Process == want.process && row.Area == want.area {
				text = fmt.Sprint(row)
			}
		}
		if !strings.Contains(text, want.text) {
			t.Errorf("the row on %s's %s lacks %q: %s", want.process, want.area, want.text, text)
		}
	}
	if widenings := strings.Join(posture.Widenings, "\n"); !strings.Contains(widenings, "network.direct: program real") {
		t.Errorf("widenings: %q", widenings)
	}
}

// The next sandbox, of this session or another, would be granted whatever a link there led to.
func TestAListedPathOfTheHostCannotBeReplaced(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	dir := h.hostDir()
	h.write(dir+"/cache/old", "")
	h.write(dir+"/state", "")
	h.box = []string{fmt.Sprintf("filesystem: {write: [%s/cache], write_file: [%[1]s/state]}", dir)}
	h.bash(fmt.Sprintf(`rm %s/cache/old && echo new > %[1]s/state && echo changed
		rmdir %[1]s/cache; rm %[1]s/state`, dir)).
		says("changed", "(protected-path)", "(protected-path)")
	for name, want := range map[string]os.FileMode{"cache": os.ModeDir, "state": 0} {
		if info, err := os.Lstat(filepath.Join(dir, name)); err != nil || info.Mode().Type() != want {
			t.Errorf("%s was replaced: %v", name, err)
		}
	}
}

func TestADeniedLinksTargetStaysDeniedWithoutTheLink(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {deny: [.env], deny_write: [lock]}", realShell("filesystem: {write: [.]}"))
	h.write("conf/env", "hush")
	h.write("conf/lock", "kept")
	h.write("conf/plain", "open")
	h.must(os.Symlink("conf/env", h.path(".env")))
	h.must(os.Symlink("conf/lock", h.path("lock")))
	h.bash(`rm .env; real 'cat conf/plain conf/env; echo x > conf/lock'`).says("open", readOnly).neverSays("hush")
}

func TestALinkDoesNotRenameAnExecEntry(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {exec: [/usr/bin/uname, /usr/bin/true]}")
	h.forbid("no-uname", policy.ShellSpawn, `context.input.program == "uname"`)
	h.bash(`ln -s /usr/bin/true fine; ./fine && echo ran; ln -s /usr/bin/uname other; ./other`).
		says("ran", "(no-uname)").neverSays("Linux")
}
