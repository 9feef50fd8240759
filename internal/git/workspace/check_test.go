package workspace_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

func protectedFindings(paths ...string) []string {
	for i, path := range paths {
		paths[i] = "protected-path " + path
	}
	return paths
}

func TestCheck(t *testing.T) {
	const (
		settings = `put .vscode/settings.json old`
		advance  = `put .vscode/settings.json new; put .claude/hooks/x`
		fetch    = `git fetch -q "$BARE" main:refs/remotes/origin/main; put a; save a; `
	)
	for _, test := range []struct {
		name string
		// The repository starts with existing; main gains upstream while the agent works.
		existing, upstream, agent string
		exempt, want              []string
	}{
		{
			name: "ordinary files", existing: settings,
			agent: `for f in CLAUDE.md .claudeignore config/app hooks/use Objects/a.c skel/.bashrc doc/HEAD; do put $f; done`,
		},
		{
			name:  "agent configuration",
			agent: `for f in .claude/settings.json .claude/skills/a/SKILL.md .mcp.json pkg/.claude/hooks/x pkg/.mcp.json; do put $f; done`,
			want:  protectedFindings(".claude/settings.json", ".claude/skills/a/SKILL.md", ".mcp.json", "pkg/.claude/hooks/x", "pkg/.mcp.json"),
		},
		{
			name:  "shell, editor and git configuration",
			agent: `for f in .bashrc .gitconfig .idea/a.xml .zshrc web/.vscode/tasks.json; do put $f; done`,
			want:  protectedFindings(".bashrc", ".gitconfig", ".idea/a.xml", ".zshrc", "web/.vscode/tasks.json"),
		},
		{
			name:  "other spellings",
			agent: "for f in .MCP.Json .idea./a .proﬁle .vſcode/a .z\u200cshrc; do put $f; done",
			want:  protectedFindings(".MCP.Json", ".idea./a", ".proﬁle", ".vſcode/a", ".z\u200cshrc"),
		},
		{
			name: "bare repositories", existing: `put sub/config`,
			agent: `for f in HEAD sub/HEAD sub/objects/a sub/refs/a sub/other; do put $f; done`,
			want:  protectedFindings("HEAD", "sub/HEAD", "sub/objects/a", "sub/refs/a"),
		},
		{
			name: "removal and mode", existing: settings + `; put .bashrc`,
			agent: `mv .vscode elsewhere; chmod +x .bashrc`, want: protectedFindings(".bashrc", ".vscode/settings.json"),
		},
		{
			name:  "other agents' settings",
			agent: `for f in .GitHub/Hooks/a.json .gemini/settings.json .github/CODEOWNERS .github/copilot/settings.json .goose/a docs/.github/mcp.json web/opencode.json; do put $f; done`,
			want:  protectedFindings(".GitHub/Hooks/a.json", ".gemini/settings.json", ".github/copilot/settings.json", ".goose/a", "web/opencode.json"),
		},
		{name: "settings in a linked directory", existing: `put meta/a; ln -s meta .github`, agent: `put meta/b; put meta/mcp.json`, want: protectedFindings("meta/mcp.json")},
		{name: "undone by a later commit", agent: `put .mcp.json; save one; rm .mcp.json; put a`, want: protectedFindings(".mcp.json")},
		{
			name: "exempt", exempt: []string{"./.vscode/", "pkg/.mcp.json", ".claude/commands"},
			agent: `for f in .vscode/a pkg/.mcp.json .claude/commands/a .claude/commands2 .mcp.json; do put $f; done`,
			want:  protectedFindings(".claude/commands2", ".mcp.json"),
		},

		{name: "new symlink", agent: `ln -s README .mcp.json`, want: protectedFindings(".mcp.json")},
		{
			name: "targets of symlinks",
			existing: `put tools/agent/settings.json; ln -s tools/agent .claude; ln -s ../../alias/run tools/agent/hook
				put scripts/run; ln -s scripts alias; ln -s Missing .mcp.json; ln -s .zshrc .zshrc; ln -s ../out .bashrc`,
			agent: `for f in tools/agent/settings.json tools/other scripts/run scripts/other missing out; do put $f new; done`,
			want:  protectedFindings("missing", "scripts/run", "tools/agent/settings.json"),
		},
		{
			name: "symlink on the way to a target", existing: `put a/rc; put b/rc other; ln -s a alias; ln -s alias/rc .bashrc`,
			agent: `ln -sfn b alias`, want: protectedFindings("alias"),
		},
		{
			name: "target of a symlink that the base gained", upstream: `ln -s mcp .mcp.json`,
			agent: `put mcp`, want: protectedFindings("mcp"),
		},

		{name: "merge of the base", existing: settings, upstream: advance, agent: fetch + `git merge -q --no-edit origin/main`},
		{name: "unfinished merge of the base", existing: settings, upstream: advance, agent: fetch + `git merge -q --no-commit origin/main`},
		{name: "squashed merge of the base", existing: settings, upstream: advance, agent: fetch + `git merge -q --squash origin/main`},
		{
			name: "merge with an edit slipped in", existing: settings, upstream: advance,
			agent: fetch + `git merge -q --no-commit origin/main; put .claude/hooks/x mine; save merge`, want: protectedFindings(".claude/hooks/x"),
		},
		{
			name: "merge that discards the base's change", existing: settings, upstream: advance,
			agent: fetch + `git merge -q --no-edit -s ours origin/main`, want: protectedFindings(".claude/hooks/x", ".vscode/settings.json"),
		},
		{
			name: "merge that revives an old version", existing: settings + `; save old; put .vscode/settings.json new`,
			agent: `git reset -q --hard $(git commit-tree -p HEAD -p HEAD^ -m merge HEAD^^{tree})`,
			want:  protectedFindings(".vscode/settings.json"),
		},

		{name: "secret in a file", exempt: []string{"conf"}, agent: `put conf "key=$SECRET"`, want: []string{"secret-in-file conf"}},
		{name: "secret in base64", agent: `echo "user:$SECRET" | base64 -w 20 >conf`, want: []string{"secret-in-file conf"}},
		{name: "secret in an earlier commit", agent: `put conf $SECRET; save one; put conf`, want: []string{"secret-in-file conf"}},
		{name: "secret in a symlink", agent: `ln -s $SECRET link`, want: []string{"secret-in-file link"}},
		{name: "secret in a path", agent: `put "dir/$SECRET"`, want: []string{"secret-in-path dir/[redacted]"}},
		{name: "secret in a message", agent: `put a; save "$(printf 'one\n\n%s' $SECRET)"`, want: []string{"secret-in-commit"}},
		{name: "secret removed", existing: `seq 999 >conf; echo $SECRET >>conf`, agent: `seq 999 >conf`},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, test.existing)
			c := w.clone()
			if test.upstream != "" {
				w.sh(w.person, test.upstream+"; save upstream; git push -q origin main")
			}
			w.sh(c.Dir, test.agent)
			_, bundle := w.collect(c)
			_, err := w.check(rules(c, test.exempt...), bundle)
			if diff := cmp.Diff(test.want, w.findings(err)); diff != "" {
				t.Errorf("findings in the bundle (-want +got):\n%s", diff)
			}

			w.sh(c.Dir, "save rest")
			err = w.checkPush(w.mirror.PushGuard(w.remote, branch, rules(c, test.exempt...)), c, noCommit)
			if diff := cmp.Diff(test.want, w.findings(err)); diff != "" {
				t.Errorf("findings in the push (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFindingNamesThePathTheReasonAndTheCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "ln -s rc .zshrc")
	c := w.clone()
	id := w.sh(c.Dir, "put rc; save one; git rev-parse --short=12 HEAD")
	_, err := w.check(rules(c), w.bundle(c))
	want := `the work was held back: "rc" is shell configuration, through the symlink .zshrc (commit ` + id + `)`
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestCheckRefusesBadBundlesAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put a")
	good := w.bundle(c)
	// withTree bundles a commit of the tree that a script leaves in $tree.
	withTree := func(script string) []byte {
		w.sh(c.Dir, `blob=$(git rev-parse HEAD:README); `+script+`
			git update-ref refs/heads/x $(git commit-tree -p HEAD -m x $tree); git bundle create -q .git/b HEAD..x`)
		return w.read(c.Dir + "/.git/b")
	}
	w.sh(c.Dir, `git update-ref refs/heads/y $(git commit-tree -m y HEAD^{tree}); git bundle create -q .git/unrelated y`)
	header, _, _ := bytes.Cut(good, []byte("PACK"))
	damaged := slices.Clone(good)
	damaged[len(damaged)-30] ^= 1

	listMirror := "find . -type f ! -path './refs/*' | sort"
	before := w.sh(w.mirrors+"/1.git", listMirror)
	for _, test := range []struct {
		name   string
		bundle []byte
		want   workspace.Kind
	}{
		{"empty", nil, workspace.Malformed},
		{"cut short", good[:len(good)-5], workspace.Malformed},
		{"with more after it", append(slices.Clone(good), realSecret...), workspace.Malformed},
		{"damaged", damaged, workspace.Malformed},
		{"without its commit", slices.Concat(header, w.pack(c, "")), workspace.Malformed},
		{"with a .git directory", withTree(`tree=$(printf '100644 blob %s\t.GIT\n' $blob | git mktree)`), workspace.Malformed},
		{"unrelated to the start", w.read(c.Dir + "/.git/unrelated"), workspace.NotFastForward},
		{"with a billion files", withTree(`entry="100644 blob $blob"; for _ in $(seq 9); do
			tree=$(seq 10 | sed "s/^/$entry\t/" | git mktree); entry="040000 tree $tree"; done`), workspace.Oversized},
		{"too large", make([]byte, workspace.MaxBundleBytes+1), workspace.Oversized},
	} {
		_, err := w.check(rules(c), test.bundle)
		if got := w.findings(err); !slices.Equal(got, []string{string(test.want)}) {
			t.Errorf("%s: got %v, want %s", test.name, err, test.want)
		}
	}

	// A failure to read the bundle is no verdict on it.
	_, err := w.mirror.Check(t.Context(), w.remote, rules(c), iotest.ErrReader(io.ErrClosedPipe))
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("unreadable bundle: got %v, want the reader's error", err)
	}
	work, err := w.check(rules(c), good)
	w.must(err)
	w.must(work.Close())
	if diff := cmp.Diff(before, w.sh(w.mirrors+"/1.git", listMirror)); diff != "" {
		t.Errorf("the mirror changed:\n%s", diff)
	}
}
