package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// block is a fenced block of the manual, in the language sh or console.
type block struct{ language, text string }

// blocksOf returns the blocks of a page under docs, from a heading on.
func blocksOf(t *testing.T, page, heading string) (blocks []block) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "docs", page))
	succeed(t, err)
	_, rest, _ := strings.Cut(string(text), "# "+heading+"\n")
	for _, found := range regexp.MustCompile("(?s)```(sh|console)\n(.*?)\n```").FindAllStringSubmatch(rest, -1) {
		blocks = append(blocks, block{found[1], found[2]})
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no commands under %q", page, heading)
	}
	return blocks
}

// shell is a reader's terminal, which remembers its directory from one block to the next.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, home string, env ...string) *shell {
	t.Helper()
	succeed(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = Ada\nemail = ada@example.com\n"), 0o600))
	path := filepath.Dir(testenv.Paddock(t)) + ":" + testenv.NPMPath()
	return &shell{t, home, append(env, "HOME="+home, "PATH="+path)}
}

// enter runs a block. One of sh must succeed. One of console must print the lines under its command, in which … is any text.
func (s *shell) enter(b block) {
	s.t.Helper()
	script, shown := b.text, ""
	if b.language == "console" {
		script, shown, _ = strings.Cut(strings.TrimPrefix(b.text, "$ "), "\n")
		script += " || true"
	}
	var out strings.Builder
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", "{\n"+script+"\n} >&2; pwd")
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &out
	dir, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, &out)
	}
	s.dir = strings.TrimSpace(string(dir))
	for line := range strings.Lines(shown) {
		pattern := "(?m)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*") + "$"
		if !regexp.MustCompile(pattern).MatchString(out.String()) {
			s.t.Fatalf("%s does not print %q:\n%s", script, line, &out)
		}
	}
}

// The local GitHub stands in for gh and the browser, and a scripted model for Claude Code's.
func TestTutorialLeadsToAMergedPullRequest(t *testing.T) {
	testenv.NPMProgram(t, "claude")
	// Setup makes the local GitHub, so it is started now, and waits for its step.
	const setupFlags = "--org acme --url https://paddock.example.com --agent claude-code"
	s := startSetup(t, "", []string{"PATH=" + testenv.NPMPath(), "ANTHROPIC_API_KEY=" + modelKey},
		"--org", "acme", "--agent", "claude-code", "--config", "paddock-service/paddock.yml", "--wait", waitTimeout.String())
	home := s.dir
	s.dir = filepath.Join(home, "paddock-service")

	model := fakemodel.Start(t, modelKey, fakemodel.Bash(`case $PADDOCK_ROLE in
		developer) sed -i 's/$1/${1:-world}/' greet.sh ;;
		tester) echo "sh greet.sh \"O'Neill\" | grep Neill" >>test.sh ;;
		esac`), fakemodel.Say("Done."))
	roots := filepath.Join(home, "model.pem")
	s.must(os.WriteFile(roots, model.CA, 0o600))
	terminal := newShell(t, home, "ANTHROPIC_API_KEY="+modelKey, "ANTHROPIC_BASE_URL="+model.URL, "SSL_CERT_FILE="+roots)

	standIns := map[string]func(args []string){
		`make build\nexport PATH=.*`: func([]string) {},
		`gh repo create acme/widgets --private --source \. --push`: func([]string) {
			s.repo.Git("fetch", terminal.dir, "+main:main")
			terminal.enter(block{"sh", "git remote add origin " + s.repo.GitDir() + "; git fetch; git branch -u origin/main"})
		},
		`paddock setup ` + setupFlags: func([]string) {
			v := s.visitor()
			v.get(s.confirm(v.get(s.link))).is(t, http.StatusOK, "Install on acme")
			s.waitLog("Waiting up to", 1)
			s.hub.Install(s.repo)
			s.must(s.cmd.Wait())
		},
		`paddock serve`: func([]string) {
			s.rewrite("hosts: [api.anthropic.com]}\n", fmt.Sprintf(
				"hosts: [%q]}\nprivate_hosts: [%[1]q]\nroles: {tester: {env: {ANTHROPIC_BASE_URL: %q}}}\n", model.Host, model.URL))
			s.spawn("PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots)
		},
		`gh issue create --title "(.*)" --body "(.*)" --label (\S+)`: func(args []string) {
			s.waitFor("the label, without which gh fails", func() bool {
				return slices.ContainsFunc(s.repo.Labels(), func(l fakehub.Label) bool { return l.Name == args[3] })
			})
			s.repo.OpenIssue(writer, args[1], args[2], args[3])
			equal(t, "outcome", s.finished(1).Outcome, roles.PROpened)
			contains(t, model.Prompt(), "Change no other file.", args[2])
		},
		`gh pr merge (\d+) --merge`: func(args []string) {
			number, _ := strconv.Atoi(args[1]) // The pattern has only digits.
			s.repo.Merge(writer, number)
		},
	}
steps:
	for _, b := range blocksOf(t, "tutorial.md", "Tutorial") {
		for pattern, act := range standIns {
			if args := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(b.text); args != nil {
				act(args)
				continue steps
			}
		}
		if regexp.MustCompile(`(?m)^(\$ )?(gh|make|paddock (setup|serve))\b`).MatchString(b.text) {
			t.Fatalf("the test has no stand-in for %q", b.text)
		}
		terminal.enter(b)
	}

	pull := s.repo.Pulls()[0]
	equal(t, "merged", pull.Merged, true)
	check := s.checkOf(s.finished(1).ID, pull.HeadSHA)
	equal(t, "the check", check.Name+": "+check.Conclusion, "paddock / tester: success")
	terminal.enter(block{"console", "$ sh test.sh\nHello, O'Neill!"})
}

func TestTroubleshootingRecoversWorkThatWasHeldBack(t *testing.T) {
	w := start(t, fixer("echo mended >work.txt; echo 'export A=b' >.envrc"))
	number := w.openLabelled("fix")
	session := w.finished(1)
	contains(t, w.lastComment(number), "The changes were held back")

	steps := blocksOf(t, "troubleshooting.md", "Recovering kept work")
	terminal := newShell(t, w.dir)
	terminal.enter(block{"sh", strings.Replace(steps[0].text, " ID ", " "+session.ID+" ", 1)})
	terminal.enter(block{"sh", "git clone " + w.repo.GitDir() + " clone; mv work.bundle clone; cd clone"})
	terminal.enter(steps[1])
	terminal.enter(block{"console", "$ git show recovered:work.txt\nmended"})
}
