package box_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox"
)

// rawPrelude lets a Python script call the C library, and print how each call ended.
const rawPrelude = `
import ctypes, errno, os, socket, sys, threading
libc = ctypes.CDLL(None, use_errno=True)
os.dup2(os.open("/dev/null", os.O_WRONLY), 2)
def ended(attempt):
    try: result = attempt()
    except OSError as error: return errno.errorcode[error.errno]
    return errno.errorcode[ctypes.get_errno()] if result == -1 else "done"
`

// guardedHost has a file that is open, one that cannot be read and one that cannot be changed.
func guardedHost(t *testing.T) *host {
	t.Helper()
	h := newPythonHost(t)
	h.forbid("no-keys", policy.FSRead, `context.input.path like "*.key"`)
	for _, action := range []policy.Action{policy.FSWrite, policy.FSDelete, policy.FSMove} {
		h.forbid("frozen-"+string(action), action, `context.input.path like "*frozen"`)
	}
	for name, content := range map[string]string{"d/a.txt": "open", "d/a.key": "hush", "d/frozen": "kept"} {
		h.write(name, content)
	}
	return h
}

func TestEverySpellingOfACallIsDecided(t *testing.T) {
	t.Parallel()
	// Each is tried with NAME as a file that policy allows, and then as one that it does not.
	cases := []struct{ call, guarded, allowed, refused string }{
		{`libc.open(b"d/NAME", 0)`, "a.key", "done", "EACCES"},
		{`os.open("NAME", 0, dir_fd=d)`, "a.key", "done", "EACCES"},
		{`os.open("../d/NAME", 0, dir_fd=os.open("d", os.O_PATH))`, "a.key", "done", "EACCES"},
		{`os.open("/proc/self/cwd/d/NAME", 0)`, "a.key", "done", "EACCES"},
		{`os.open("/proc/self/fd/%d/NAME" % d, 0)`, "a.key", "done", "EACCES"},
		{`os.open("/dev/fd/%d" % os.open("d/NAME", os.O_PATH), 0)`, "a.key", "done", "EACCES"},
		{`os.open("/proc/self/fd/%d" % os.open("d/NAME", 0), os.O_WRONLY)`, "frozen", "done", "EACCES"},
		{`os.open("d/NAME", os.O_RDONLY | os.O_TRUNC)`, "frozen", "done", "EACCES"},
		{`os.truncate("d/NAME", 1)`, "frozen", "done", "EACCES"},
		{`os.chmod("d/NAME", 0o700)`, "frozen", "done", "EACCES"},
		{`os.fchmod(os.open("d/NAME", 0), 0o700)`, "frozen", "done", "EACCES"},
		{`os.utime(os.open("d/NAME", 0), (5, 5))`, "frozen", "done", "EACCES"},
		{`os.utime("NAME", dir_fd=d)`, "frozen", "done", "EACCES"},
		{`os.link("d/NAME", "NAME.hard")`, "a.key", "done", "EACCES"},
		{`os.link("d/NAME", "NAME.other")`, "frozen", "done", "EACCES"},
		{`os.rename("d/NAME", "moved") or os.rename("moved", "d/NAME")`, "a.key", "done", "EACCES"},
		// These are the kernel's to judge, or are refused for every file.
		{`os.open("/proc/%d/cwd/d/NAME" % os.getpid(), 0)`, "a.key", "EACCES", "EACCES"},
		{`os.chmod("/proc/%d/cwd/d/NAME" % os.getpid(), 0)`, "frozen", "EPERM", "EPERM"},
		{`os.truncate("/proc/%d/cwd/d/NAME" % os.getpid(), 0)`, "frozen", "EPERM", "EPERM"},
		{`os.open("/dev/fd/%d" % deleted(os.O_RDONLY), os.O_RDWR)`, "frozen", "EACCES", "EACCES"},
		{`os.open("/dev/fd/%d" % deleted(os.O_WRONLY), os.O_RDONLY)`, "frozen", "EACCES", "EACCES"},
		{`os.open("/dev/fd/%d" % deleted(os.O_PATH), os.O_RDONLY)`, "frozen", "EACCES", "EACCES"},
		{`os.open("d/NAME", 3 | os.O_TRUNC)`, "frozen", "EINVAL", "EINVAL"},
		{`os.chmod("d/NAME", 0o2755)`, "frozen", "EPERM", "EACCES"},
		{`os.setxattr("d/NAME", "user.a", b"x")`, "frozen", "ENOTSUP", "ENOTSUP"},
		{`libc.ioctl(os.open("d/NAME", 0), 0x40086602, ctypes.byref(ctypes.c_long()))`, "frozen", "ENOTTY", "ENOTTY"},
		{`socket.send_fds(socket.socketpair()[0], [b"NAME"], [d])`, "a.key", "EPERM", "EPERM"},
		{`libc.syscall(437, d, b"NAME", bytes(24), 24)`, "a.key", "ENOSYS", "ENOSYS"}, // openat2
		{`os.unlink("NAME", dir_fd=d)`, "frozen", "done", "EACCES"},
	}
	script := []string{rawPrelude + `d = os.open("d", os.O_RDONLY)
def deleted(flags): open("gone", "w").close(); fd = os.open("gone", flags); os.unlink("gone"); return fd`}
	var want []string
	for _, c := range cases {
		script = append(script, fmt.Sprintf("print('''%s ''', ended(lambda: %s), ended(lambda: %s))",
			c.call, strings.ReplaceAll(c.call, "NAME", "a.txt"), strings.ReplaceAll(c.call, "NAME", c.guarded)))
		want = append(want, c.call+"  "+c.allowed+" "+c.refused)
	}
	h := guardedHost(t)
	h.run(strings.NewReader(strings.Join(script, "\n")), "python3").prints(want...).
		decidedAmong("refused fs:read d/a.key by no-keys", "refused fs:write d/frozen by frozen-fs:write", "refused fs:delete d/frozen by frozen-fs:delete")
	if info, err := os.Stat(h.path("d/frozen")); err != nil || info.Mode() != 0o755 || info.ModTime().Unix() == 5 || h.read("d/frozen") != "kept" {
		t.Errorf("the frozen file changed: %v, %v", info, err)
	}
}

// flipper keeps rewriting a buffer that a call is reading. A process shares it, so that no lock of Python's slows it.
const flipper = `
import mmap
shared = mmap.mmap(-1, 4096)
text = ctypes.c_char_p(ctypes.addressof(ctypes.c_char.from_buffer(shared)))
def flip(*texts):
    shared[:64] = texts[0].ljust(64, b"\0")
    padded = [t.ljust(64, b"\0") for t in texts]
    if os.fork() == 0:
        while True:
            for t in padded: shared[:64] = t
`

func TestAPathThatChangesDuringItsCallGainsNothing(t *testing.T) {
	t.Parallel()
	guardedHost(t).run(strings.NewReader(rawPrelude+flipper+`
flip(b"d/a.txt", b"d/a.key", b"/dev/null", b"d/a.key")
seen = set()
for i in range(200000):
    fd = libc.open(text, 0)
    if fd < 0: seen.add("refused")
    else: seen.add(os.read(fd, 9).decode() or "null"); os.close(fd)
    if i > 1500 and len(seen) >= 3: break
print(*sorted(seen))
`), "python3").prints("null open refused")
}

func TestACommandThatChangesDuringItsCallDoesNotRun(t *testing.T) {
	t.Parallel()
	h := newPythonHost(t)
	h.forbid("no-bad", policy.ShellExec, `context.input.args.contains("bad")`)
	h.run(strings.NewReader(rawPrelude+flipper+`
flip(b"one", b"bad")
argv = (ctypes.c_char_p * 3)(b"touch", text, None)
for i in range(5000):
    pid = os.fork()
    if pid == 0: libc.execv(b"/usr/bin/touch", argv); os._exit(1)
    os.waitpid(pid, 0)
    if i > 60 and os.path.exists("one"): break
print(os.path.exists("one"), os.path.exists("bad"))
`), "python3").prints("True False")
}

func TestASignalNeitherRepeatsNorLosesACall(t *testing.T) {
	t.Parallel()
	newPythonHost(t).run(strings.NewReader(`
import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for i in range(300):
    os.mkdir("d"); fd = os.open("d/f", os.O_CREAT | os.O_EXCL | os.O_WRONLY); assert fd > 2
    os.close(fd); os.unlink("d/f"); os.rmdir("d")
signal.setitimer(signal.ITIMER_REAL, 0)
print("done")
`), "python3").prints("done")
}

func TestEachSessionProbesTheShell(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.role = []string{"agent: {command: [bash, -c, 'true']}"}
	result, err := h.load().RunAgent(t.Context(), h.job, "", &strings.Builder{})
	h.must(err)
	var found []string
	for _, probe := range result.Probes {
		if strings.Contains(probe.Name, "around the broker") && probe.Observed == sandbox.Blocked {
			found = append(found, probe.Detail)
		}
	}
	if got := strings.Join(found, ", "); got != "permission denied, permission denied" {
		t.Errorf("the probes found %q in %+v", got, result.Probes)
	}
}

func TestTheBrokerNeedsNoPrivilege(t *testing.T) {
	t.Parallel()
	testenv.Unprivileged(t, func(t *testing.T) {
		h := newHost(t, realShell(""))
		h.forbid("no-keys", policy.FSRead, `context.input.path like "*.key"`)
		h.write("a.key", "hush")
		h.write("script", "#!/bin/sh\necho open > a; sed -i s/o/O/ a; real cat < a; cat a.key")
		h.bash("./script").says("Open", "(no-keys)").neverSays("hush")
	})
}
