package box_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// realKey is the value of every credential.
const realKey = "sk-made-up-52be07a1c9d3f4"

func TestMain(m *testing.M) {
	// The runner finds agents on its own PATH, and chains to its own proxy.
	_ = os.Setenv("PATH", testenv.NPMPath())
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		_ = os.Unsetenv(name)
	}
	syscall.Exit(m.Run())
}

// host is a machine with an operator's file, a data directory and a workspace inside that.
type host struct {
	tb  testing.TB
	dir string
	job runner.Job
	// settings are top-level lines of the operator's file. role and box are entries of the flow
	// mappings of its one role and of that role's sandbox, and rules is that sandbox's policy.
	settings, rules string
	role, box       []string
}

func newHost(tb testing.TB, box ...string) *host {
	tb.Helper()
	testenv.Bubblewrap(tb)
	h := &host{tb: tb, dir: testenv.ShortDir(tb), box: box}
	h.job = runner.Job{Workspace: runner.Workspace{Dir: filepath.Join(h.dir, "data/session/work"), TempDir: filepath.Join(h.dir, "data/session"), Throwaway: true}}
	h.must(os.MkdirAll(h.job.Workspace.Dir, 0o755))
	return h
}

func (h *host) must(err error) {
	h.tb.Helper()
	if err != nil {
		h.tb.Fatal(err)
	}
}

// hostDir makes a directory of the host's that is not in its /tmp, which is a case of its own.
func (h *host) hostDir() string {
	dir, err := os.MkdirTemp("/var/tmp", "pd")
	h.must(err)
	h.tb.Cleanup(func() { h.must(os.RemoveAll(dir)) })
	return dir
}

// path takes a relative name to start at the workspace.
func (h *host) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(h.job.Workspace.Dir, name)
}

func (h *host) write(name, content string) string {
	h.tb.Helper()
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.must(os.WriteFile(h.path(name), []byte(content), 0o755))
	return h.path(name)
}

// read returns a file's content, or "absent".
func (h *host) read(name string) string {
	content, err := os.ReadFile(h.path(name))
	if err != nil {
		return "absent"
	}
	return strings.TrimSpace(string(content))
}

// forbid adds a rule with that id.
func (h *host) forbid(id string, action policy.Action, when string) {
	h.rules += fmt.Sprintf("@id(%q) forbid(principal, action == Action::%q, resource) when { %s };\n", id, action, when)
}

func (h *host) load() *runner.Runner {
	h.tb.Helper()
	box := append([]string{"mode: box"}, h.box...)
	if h.rules != "" {
		box = append(box, fmt.Sprintf("policy: %q", h.rules))
	}
	role := slices.Concat(h.role, []string{"timeout: 8m", "sandbox: {" + strings.Join(box, ", ") + "}"})
	text := fmt.Sprintf("data_dir: data\n%s\nroles:\n  tester: {%s}\n", h.settings, strings.Join(role, ", "))
	file := roles.File{Name: h.write(filepath.Join(h.dir, "paddock.yml"), text), Data: []byte(text)}
	cfg, err := config.Parse(file, func(string) string { return realKey })
	h.must(err)
	h.job.Role, _ = cfg.Roles.Get("tester")
	return runner.New(runner.SettingsFrom(cfg))
}

// outcome is how a command ended, with both of its streams.
type outcome struct {
	tb testing.TB
	runner.Result
	output string
}

// run runs a command as the agent.
func (h *host) run(stdin io.Reader, args ...string) outcome {
	h.tb.Helper()
	var output strings.Builder
	r := h.load()
	result, err := r.Run(h.tb.Context(), h.job, sandbox.Cmd{Args: args, Stdin: stdin, Stdout: &output, Stderr: &output})
	h.must(err)
	return outcome{h.tb, result, strings.TrimSpace(output.String())}
}

// bash runs a script through the alias.
func (h *host) bash(script string) outcome {
	h.tb.Helper()
	return h.run(nil, "bash", "-c", "exec 2>&1\n"+script) // one stream keeps the order
}

// natively runs a script with the agent's own system calls: Perl is not an alias.
func (h *host) natively(script string) outcome {
	h.tb.Helper()
	const prelude = `$| = 1;
		sub slurp { open(my $f, "<", $_[0]) or return "$!"; local $/; <$f> }
		sub spit { open(my $f, ">", $_[0]) or return "$!"; print $f $_[1]; close($f) ? "written" : "$!" }
		sub names { opendir(my $d, $_[0]) or return "$!"; join " ", sort grep !/^\.\.?$/, readdir $d }
		sub start { system({$_[0]} @_) == -1 ? "$!" : "exit " . ($? >> 8) }
		sub say { print "$_\n" for @_ }
	`
	return h.run(nil, testenv.Program(h.tb, "perl"), "-e", prelude+script)
}

// prints requires exactly these lines.
func (o outcome) prints(lines ...string) outcome {
	o.tb.Helper()
	if want := strings.Join(lines, "\n"); o.output != want {
		o.tb.Errorf("exit %d with\n%s\nwant\n%s", o.Exit.Code, o.output, want)
	}
	return o
}

// says requires each text, in this order.
func (o outcome) says(texts ...string) outcome {
	o.tb.Helper()
	rest := o.output
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			o.tb.Errorf("exit %d with\n%s\nwhich lacks %q in its place", o.Exit.Code, o.output, text)
			break
		}
	}
	return o
}

func (o outcome) neverSays(text string) outcome {
	o.tb.Helper()
	if strings.Contains(o.output, text) {
		o.tb.Errorf("the output holds %q:\n%s", text, o.output)
	}
	return o
}

// decided requires exactly these decisions, each as "allowed|refused ACTION TARGET by RULE".
func (o outcome) decided(want ...string) outcome {
	o.tb.Helper()
	got := o.decisions()
	slices.Sort(want)
	if !slices.Equal(got, want) {
		o.tb.Errorf("decided\n\t%s\nwant\n\t%s\noutput: %s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"), o.output)
	}
	return o
}

// decidedAmong is decided for a part of the decisions.
func (o outcome) decidedAmong(want ...string) outcome {
	o.tb.Helper()
	for _, decision := range want {
		if !slices.Contains(o.decisions(), decision) {
			o.tb.Errorf("%q is not among\n\t%s\noutput: %s", decision, strings.Join(o.decisions(), "\n\t"), o.output)
		}
	}
	return o
}

func (o outcome) decisions() []string {
	var all []string
	for _, tally := range o.Decisions.Tallies {
		verdict := map[bool]string{true: "allowed", false: "refused"}[tally.Allowed]
		all = append(all, fmt.Sprintf("%s %s %s by %s", verdict, tally.Action, tally.Target, tally.Rule))
	}
	slices.Sort(all)
	return all
}
