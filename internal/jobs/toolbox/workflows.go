package toolbox

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// partialMatch finds an expression that looks for a part of a label's name, such as
// startsWith(github.event.label.name, 'deploy').
var partialMatch = regexp.MustCompile(`(?:startswith|endswith|contains)\s*\(([^']*label[^']*(?:'[^']*'\s*\))?),\s*'([^']+)'`)

// workflowTexts has the text of a repository's workflows and local actions, by path and in lower case.
type workflowTexts map[string]string

// readWorkflows returns an error if the files do not show every label that could set a workflow off.
func readWorkflows(files map[string][]byte) (workflowTexts, error) {
	texts := workflowTexts{}
	for name, data := range files {
		words := []string{string(data)}
		if ext := path.Ext(name); path.Dir(name) == ".github/workflows" && (ext == ".yml" || ext == ".yaml") {
			var root yaml.Node
			if yaml.Unmarshal(data, &root) != nil {
				return nil, fmt.Errorf("%s is not valid YAML", name)
			}
			if called := foreignWorkflow(&root); called != "" {
				return nil, fmt.Errorf("%s passes events of issues to %s, in another repository", name, called)
			}
			words = append(words, scalars(&root)...) // These have their escapes undone.
		}
		text := strings.ToLower(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
		texts[name] = text + " " + strings.ReplaceAll(text, "''", "'") // An expression doubles a quote.
	}
	return texts, nil
}

func scalars(node *yaml.Node) (values []string) {
	if node.Kind == yaml.ScalarNode {
		return []string{node.Value}
	}
	for _, child := range node.Content {
		values = append(values, scalars(child)...)
	}
	return values
}

// foreignWorkflow returns a workflow of another repository that this one calls, if a label on an issue can start this one.
func foreignWorkflow(root *yaml.Node) string {
	var workflow struct {
		On   yaml.Node                        `yaml:"on"`
		Jobs map[string]struct{ Uses string } `yaml:"jobs"`
	}
	if root.Decode(&workflow) != nil || !slices.ContainsFunc(eventNames(&workflow.On), func(event string) bool {
		return event == "issues" || event == "workflow_call"
	}) {
		return "" // GitHub does not run a workflow of another shape.
	}
	for _, job := range workflow.Jobs {
		if job.Uses != "" && !strings.HasPrefix(job.Uses, "./") {
			return job.Uses
		}
	}
	return ""
}

// eventNames reads the value of "on", which is one name, a list of them or a map from them.
func eventNames(on *yaml.Node) []string {
	var byName map[string]yaml.Node
	if on.Decode(&byName) == nil {
		return slices.Collect(maps.Keys(byName))
	}
	return scalars(on)
}

// naming returns a file that has the label as a whole word or looks for a part of it, or "" if none does.
func (w workflowTexts) naming(label string) string {
	label = strings.ToLower(label)
	word := regexp.MustCompile(`(^|[^\pL\pN])` + regexp.QuoteMeta(label) + `($|[^\pL\pN])`)
	for _, name := range slices.Sorted(maps.Keys(w)) {
		if word.MatchString(w[name]) {
			return name
		}
		for _, match := range partialMatch.FindAllStringSubmatch(w[name], -1) {
			// In a list of names, contains looks for a whole one.
			if inList := strings.HasSuffix(strings.TrimSpace(match[1]), ".*.name"); !inList && strings.Contains(label, match[2]) {
				return name
			}
		}
	}
	return ""
}
