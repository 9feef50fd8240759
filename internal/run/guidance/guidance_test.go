package guidance_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/guidance"
)

// commit has each file's content by its path. A content that starts with "->" is a link's.
type commit map[string]string

type listed struct {
	commit
	files []workspace.Blob
}

func (l listed) Files() []workspace.Blob { return l.files }

func (l listed) Read(file workspace.Blob) ([]byte, error) {
	return []byte(strings.TrimPrefix(l.commit[file.Path], "->")), nil
}

func read(t *testing.T, c commit) guidance.Set {
	t.Helper()
	l := listed{commit: c}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		l.files = append(l.files, workspace.Blob{
			Path: name, Size: len(c[name]), Link: strings.HasPrefix(c[name], "->"), Executable: strings.HasSuffix(name, ".sh"),
		})
	}
	set, err := guidance.Read(l, []string{"./private/", ".env"})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// Each of want must be in the prompt once, and the word WRONG nowhere.
func TestWhatReachesThePrompt(t *testing.T) {
	const skill = "---\nname: tidy\ndescription: >\n  Sweeps\n  the yard.\n---\nWRONG"
	for name, test := range map[string]struct {
		files commit
		want  []string
	}{
		"every place": {
			commit{
				"CLAUDE.md": "One.", "AGENTS.md": "Two.", ".claude/CLAUDE.md": "Three.", ".claude/rules/go/a.md": "Four.", "a/b/AGENTS.md": "Five.",
				".claude/rules/a.txt": "WRONG", ".claude/settings.json": "WRONG", "README.md": "WRONG", "vendor/x/CLAUDE.md": "WRONG",
			},
			[]string{"One.", "Two.", "Three.", "Four.", "for=\"a/b/\">\nFive."},
		},
		"imports": {
			commit{"CLAUDE.md": "See @docs/a.md, and\r\n@docs/my\\ b.md#top\r\n", "docs/a.md": "One. @../c.md", "docs/my b.md": "Two.", "c.md": "Three. @CLAUDE.md"},
			[]string{"See `@docs/a.md`, and", "One.", "Two.", "Three."},
		},
		"not imports": {
			commit{"CLAUDE.md": "me@a.md `cat @a.md`\n````\n```\n@a.md\n````\n@b.md @logo", "a.md": "WRONG", "b.md": "One.", "logo": "WRONG\x00"},
			[]string{"me@a.md `cat @a.md`", "One."},
		},
		"imports that leave": {
			commit{"CLAUDE.md": "One. @/a.md @../a.md @~/a.md @x/../../a.md", "a.md": "WRONG", "~/a.md": "WRONG"}, []string{"One."},
		},
		"a long chain": {commit{"CLAUDE.md": "@1", "1": "@2", "2": "@3", "3": "@4", "4": "@5", "5": "One. @6", "6": "WRONG"}, []string{"One."}},
		"denied paths": {
			commit{"CLAUDE.md": "@.env @private/a @privateer", "AGENTS.md": "->.env", ".env": "WRONG", "private/a": "WRONG", "private/CLAUDE.md": "WRONG", "privateer": "One."},
			[]string{"One."},
		},
		"one file under two names": {commit{"CLAUDE.md": "->AGENTS.md", "AGENTS.md": "One.", "a/CLAUDE.md": "@../AGENTS.md"}, []string{"One."}},
		"links that leave or loop": {
			commit{
				"CLAUDE.md": "->/a.md", "AGENTS.md": "->../a.md", "a.md": "WRONG", "b/CLAUDE.md": "->CLAUDE.md",
				".claude/rules/up": "->..", ".claude/rules/out": "->../../..", ".claude/rules/x": "->../../x", "x/back": "->../.claude/rules", "x/a.md": "One.",
			},
			[]string{"One."},
		},
		"skills": {
			commit{".claude/skills": "->../.agents/skills", ".agents/skills/tidy/SKILL.md": skill, "a/.codex/skills/b/SKILL.md": "---\ndescription: Use: often\n---\n"},
			[]string{`"/copy/.claude/skills/tidy/SKILL.md": Sweeps the yard.`, "Sweeps", "Use: often"},
		},
		"large files": {
			commit{"CLAUDE.md": strings.Repeat("WRONG", 20_000), "AGENTS.md": strings.Repeat("WRONG", 300_000), "a/CLAUDE.md": "One."},
			[]string{`- "/copy/CLAUDE.md", for`, "summary:\n\n- \"AGENTS.md\"", "One."},
		},
	} {
		t.Run(name, func(t *testing.T) {
			prompt := read(t, test.files).Prompt("/copy")
			for _, want := range test.want {
				if strings.Count(prompt, want) != 1 {
					t.Errorf("want %q once in:\n%.3000s", want, prompt)
				}
			}
			if strings.Contains(prompt, "WRONG") {
				t.Errorf("too much is in:\n%.3000s", prompt)
			}
		})
	}
}

func TestThePromptIsBounded(t *testing.T) {
	if prompt := read(t, commit{"README.md": "Hello."}).Prompt("/copy"); prompt != "" {
		t.Errorf("a repository without guidance gets %q", prompt)
	}
	files := commit{"z/CLAUDE.md": "Shallow."}
	for i := range 3000 {
		files[fmt.Sprintf("a/%d/CLAUDE.md", i)] = strings.Repeat("x", 200)
	}
	if prompt := read(t, files).Prompt("/copy"); len(prompt) > 112<<10 || !strings.Contains(prompt, "Shallow.") || !strings.Contains(prompt, " more\n") {
		t.Errorf("the prompt has %d bytes, and must have the shallowest file and count the rest", len(prompt))
	}
}

func TestASkillIsCopiedWithItsFiles(t *testing.T) {
	dir := t.TempDir()
	set := read(t, commit{".claude/skills/a/SKILL.md": "Run it.", ".claude/skills/a/bin/run.sh": "true", ".claude/skills/a/key": "->../../../.env", ".env": "x"})
	if err := set.Install(dir); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(dir, ".claude/skills/a/bin/run.sh")); err != nil || info.Mode() != 0o755 {
		t.Errorf("the script is %v, %v", info, err)
	}
	if _, err := os.Lstat(filepath.Join(dir, ".claude/skills/a/key")); err == nil {
		t.Error("a link to a denied file was copied")
	}
}
