package ci

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxScriptDepth is how far scripts that name other scripts are followed.
const maxScriptDepth = 3

// maxEntered is how many of a script's changes of directory are followed.
const maxEntered = 4

// scriptPatterns are the signs by which a script is judged. They err towards finding something.
type scriptPatterns struct {
	// fetches matches the ways to get code or artifacts from GitHub, or to have another workflow do so.
	fetches *regexp.Regexp
	// seeks matches those that go looking for a branch which the event did not name.
	seeks *regexp.Regexp
	// loads matches JavaScript that runs more than itself.
	loads *regexp.Regexp
	// head matches the properties and variables that name the branch or its commit.
	head *regexp.Regexp
	// agentText matches the paths of an event's properties that an agent writes.
	agentText *regexp.Regexp
	// passedOn matches the paths by which a value reaches a script from elsewhere in its workflow.
	passedOn *regexp.Regexp
	// message matches a line that only sends or prints something, and notMessage one that goes on to do more.
	message, notMessage *regexp.Regexp
	// file matches the name of a script, or a path that may be one.
	file *regexp.Regexp
	// enters matches a change of directory.
	enters *regexp.Regexp
	// listBreak matches a new line within a list of arguments.
	listBreak *regexp.Regexp
}

var patterns = sync.OnceValue(func() scriptPatterns {
	const (
		git  = `\bgit\b[^\n]*[\s'"](fetch|pull|checkout|switch|merge|clone|worktree|cherry-pick|rebase|reset|restore|apply|am|archive|show|read-tree|update)\b`
		pull = `\b(gh|hub)\b[^\n]*[\s'"](checkout|co)\b|refs/pull|\bpull/[^\n]*/(head|merge)\b`
	)
	return scriptPatterns{
		fetches: regexp.MustCompile(`(?i)` + git + `|` + pull + `|\bgh\b[^\n]*[\s'"](diff|download|clone)\b|\bgh\s+workflow\s+run\b|\bgit\+|` +
			`tarball|zipball|codeload|/archive/|raw\.githubusercontent|/contents/|/git/blobs|getContent|getBlob|(diff|patch|raw|contents)_url|` +
			`\bpull/[^\n]*\.(diff|patch)\b|download.?artifact|/artifacts\b|artifacts_url|archive_download_url|/dispatches|create(Workflow)?Dispatch`),
		seeks: regexp.MustCompile(`(?i)` + git + `[^\n]*(\$|paddock/)|` + pull),
		loads: regexp.MustCompile(`\b(require|import|eval|exec|getExecOutput)\b`),
		head: regexp.MustCompile(`(?i)\bhead\W{1,4}(sha|ref|label)\b|head_(sha|ref|branch|commit)|headRef|merge_commit_sha|` +
			`event\W{1,4}(sha|after|commit|branches)\b`),
		agentText: regexp.MustCompile(`^github\.event(\.(pull_request|issue|comment|review|workflow_run|check_run|check_suite|commit))?$|` +
			`^github\.event\..*\b(title|body|message|display_title|summary|text)$`),
		passedOn:   regexp.MustCompile(`^(env|inputs|matrix|steps|needs)\b`),
		message:    regexp.MustCompile(`^\s*(#.*|(echo|printf|curl|gh)\s.*)?$`),
		notMessage: regexp.MustCompile("[|;&>`]|\\$\\(|<\\(|\\s-\\w*[oO]\\b|--output|--remote-name"),
		file: regexp.MustCompile(`\./[\w./-]+|[\w./-]+\.(sh|bash|py|[cm]?js|ts|rb|pl|ps1|go|mk)\b|\b(make|just|npm|yarn|pnpm)\b|` +
			`(?m:(?:^|[;&|(]|\b(?:sh|bash|source|python3?|node|ruby)\s)\s*(?P<bare>[\w.-]+/(?:[\w.-]+/)*[\w-]+)(?:\s|$))`),
		listBreak: regexp.MustCompile(`,\s*\n`),
		enters:    regexp.MustCompile(`(?:\bcd|\bpushd|\s-C|\s--prefix)\s+["']?([\w./-]+)`),
	}
})

// namesHead reports whether any text in the nodes names the branch or its commit.
func namesHead(nodes ...node) (found bool) {
	node{items: nodes}.walk(func(n node) { found = found || patterns().head.MatchString(n.text) })
	return found
}

// holdsAgentText reports whether GitHub would put an agent's words anywhere in the nodes.
func holdsAgentText(nodes ...node) bool { return reads(patterns().agentText, nodes...) }

// reads reports whether an expression in the nodes has a path that matches.
func reads(paths *regexp.Regexp, nodes ...node) (found bool) {
	node{items: nodes}.expressions(func(e expression) { found = found || paths.MatchString(strings.Join(e.path, ".")) })
	return found
}

// pastesAgentText reports whether GitHub would put an agent's words into a script, where they are code.
func (s steps) pastesAgentText(script string) bool {
	return holdsAgentText(node{text: script}) || s.hasAgentText && reads(patterns().passedOn, node{text: script})
}

func joinLines(script string) string { return strings.ReplaceAll(script, "\\\n", " ") }

// onlySendsMessages reports whether a shell script is no more than lines that print or post something.
func onlySendsMessages(script string) bool {
	return !slices.ContainsFunc(strings.Split(script, "\n"), func(line string) bool {
		return !patterns().message.MatchString(line) || patterns().notMessage.MatchString(line)
	})
}

func (s steps) fetches(script string) bool {
	script = patterns().listBreak.ReplaceAllString(script, ", ")
	if s.event.closeness == unrelated {
		return patterns().seeks.MatchString(script)
	}
	return patterns().fetches.MatchString(script)
}

// readScript judges a step's shell commands, or its JavaScript.
func (s steps) readScript(step node, script string, shell bool) route {
	script = joinLines(script)
	runsPrograms := shell && !onlySendsMessages(script) || !shell && patterns().loads.MatchString(script)
	switch {
	case s.fetches(script):
		return "has a script that fetches code or artifacts"
	case s.event.closeness == unrelated:
	case s.pastesAgentText(script):
		return "pastes the agent's words into a script"
	case runsPrograms && (s.namesHead || namesHead(step)):
		return "gives a script the name of the branch or its commit"
	case runsPrograms && s.foreign != "":
		return route("runs a script of " + s.foreign + ", and Paddock cannot tell that this leaves the branch alone")
	}
	if !runsPrograms {
		return ""
	}
	return s.readFilesNamedIn(script, []string{".", s.dir, step.get("working-directory").text}, maxScriptDepth)
}

// readFilesNamedIn judges the repository's scripts that a text names, from any of some directories.
func (s steps) readFilesNamedIn(script string, dirs []string, depth int) route {
	for _, file := range filesNamedIn(script, dirs) {
		content := s.reader.read(s.checkout, file)
		if content.missing || !s.reader.visit() {
			continue
		}
		script := joinLines(string(content.data))
		switch {
		case content.problem != "":
			return route("runs " + file + ", and Paddock cannot read that")
		case s.fetches(script):
			return route("runs " + file + ", and that fetches code or artifacts")
		case depth > 1:
			if via := s.readFilesNamedIn(script, []string{".", path.Dir(file)}, depth-1); via.found() {
				return via
			}
		}
	}
	return ""
}

func filesNamedIn(script string, dirs []string) (files []string) {
	for _, entered := range patterns().enters.FindAllStringSubmatch(script, maxEntered) {
		dirs = append(slices.Clip(dirs), entered[1])
	}
	for _, match := range patterns().file.FindAllStringSubmatch(script, -1) {
		name := cmp.Or(match[patterns().file.SubexpIndex("bare")], match[0])
		switch name {
		case "make":
			name = "Makefile"
		case "just":
			name = "justfile"
		case "npm", "yarn", "pnpm":
			name = "package.json"
		}
		// What comes before the first slash may be a variable, as in $GITHUB_WORKSPACE/run.sh.
		_, rest, _ := strings.Cut(name, "/")
		for _, dir := range dirs {
			files = append(files, path.Join(".", dir, name))
			if rest != "" {
				files = append(files, path.Join(".", dir, rest))
			}
		}
	}
	if strings.Contains(script, "require(") { // It adds the ending itself.
		for _, file := range files {
			if path.Ext(file) == "" {
				files = append(files, file+".js", file+"/index.js")
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
