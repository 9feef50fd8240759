package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v4"

	"github.com/paddock-app/paddock/roles"
)

// example is a fenced block in the manual. The word after its language says what it is:
//
//	yaml             an operator's file
//	yaml repository  a repository's file, laid over the page's last operator's file
//	yaml role        the keys of one of the operator's roles
//	yaml other       some other program's file, which need only be YAML
//	cedar            a role's policy
type example struct {
	line       int
	kind, text string
}

func examplesIn(source []byte) []example {
	var found []example
	_ = ast.Walk(goldmark.New().Parser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if block, ok := n.(*ast.FencedCodeBlock); ok && entering && block.Info != nil {
			kind := strings.Replace(strings.ToLower(string(block.Info.Value(source))), "yml", "yaml", 1)
			if strings.HasPrefix(kind, "yaml") || strings.HasPrefix(kind, "cedar") {
				line := 1 + strings.Count(string(source[:block.Info.Segment.Start]), "\n")
				found = append(found, example{line, kind, string(block.Lines().Value(source))})
			}
		}
		return ast.WalkContinue, nil
	})
	return found
}

func indented(text string, by int) string {
	return regexp.MustCompile(`(?m)^`).ReplaceAllString(text, strings.Repeat(" ", by))
}

// manual loads the examples of one page in order.
type manual struct {
	operator                           *roles.Set
	checkOperator, checkRepositoryFile func(string) error
}

func (m *manual) load(e example) error {
	switch e.kind {
	case "yaml":
		c, err := Parse(roles.File{Name: "example", Data: []byte(e.text)}, anyVariable)
		if err != nil {
			return err
		}
		m.operator = c.Roles
		return m.checkOperator(e.text)
	case "yaml repository":
		if _, err := m.operator.Apply(roles.File{Name: "example", Data: []byte(e.text)}); err != nil {
			return err
		}
		return m.checkRepositoryFile(e.text)
	case "yaml role":
		file := "roles:\n  example:\n" + indented(e.text, 4)
		if _, err := roles.Load(roles.File{Name: "example", Data: []byte(file)}, anyVariable); err != nil {
			return err
		}
		return m.checkOperator(file)
	case "cedar":
		return m.load(example{kind: "yaml role", text: "sandbox:\n  mode: box\n  policy: |\n" + indented(e.text, 4)})
	case "yaml other":
		return yaml.Unmarshal([]byte(e.text), &yaml.Node{})
	}
	return fmt.Errorf("%q is no kind of example; after yaml write nothing, repository, role or other", e.kind)
}

// exampleProblems returns how many examples a page has, and what is wrong with them.
func exampleProblems(t *testing.T, source []byte) (count int, problems []string) {
	empty, err := roles.Load(roles.File{}, anyVariable)
	must(t, err)
	m := &manual{empty, validator(t, operatorSchema), validator(t, repositorySchema)}
	examples := examplesIn(source)
	for _, e := range examples {
		if err := m.load(e); err != nil {
			problems = append(problems, fmt.Sprintf("%d: %v", e.line, err))
		}
	}
	return len(examples), problems
}

func TestExamplesInTheManualLoad(t *testing.T) {
	pages, err := doublestar.FilepathGlob("../../{README.md,docs/**/*.md}")
	must(t, err)
	total := 0
	for _, page := range pages {
		source, err := os.ReadFile(page)
		must(t, err)
		count, problems := exampleProblems(t, source)
		total += count
		for _, problem := range problems {
			t.Errorf("%s:%s", strings.TrimPrefix(page, "../../"), problem)
		}
	}
	if total == 0 {
		t.Error("found no examples")
	}
}

func TestABrokenExampleIsNoticed(t *testing.T) {
	for block, want := range map[string]string{
		"yaml\nlisen: x":                             "lisen is an unknown key",
		"yaml role\npromt: x":                        "promt is an unknown key",
		"yaml other\n[":                              "did not find expected",
		"yaml rol\nprompt: x":                        "no kind of example",
		"cedar\npermit(":                             "roles.example.sandbox.policy",
		"yaml repository\nroles: {r: {timeout: 9h}}": "above the ceiling",
	} {
		_, problems := exampleProblems(t, []byte("# Page\n\n```"+block+"\n```\n"))
		if len(problems) != 1 || !strings.HasPrefix(problems[0], "3: ") || !strings.Contains(problems[0], want) {
			t.Errorf("%q: got %q, want a problem on line 3 with %q", block, problems, want)
		}
	}
}
