package ci

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// route says how a job may get hold of the branch's code, as a phrase that follows "which". It is empty if it plainly does not.
type route string

// direct is the route of a job whose event runs on the branch's commit.
const direct route = "runs on the branch"

func (r route) found() bool { return r != "" }

// steps is a list of steps being read: a job's, or a composite action's.
type steps struct {
	call
	// dir is where their scripts are: a composite action's directory, or the job's working directory.
	dir string
	// foreign names another repository whose files are at hand, as a composite action's or from a checkout.
	foreign string
}

// routeInto returns how a job's own steps may get hold of the branch's code.
func (c call) routeInto(job node) route {
	list := job.get("steps").items
	if c.event.builds {
		if len(list) == 0 || slices.ContainsFunc(list, func(step node) bool { return !leavesCodeAlone(step) }) {
			return direct
		}
		return ""
	}
	if namesHead(job.get("container"), job.get("services")) {
		return "runs an image that is named after the branch"
	}
	c.namesHead = c.namesHead || c.event.closeness == carrying || namesHead(c.workflow.get("env"), job.get("env"), c.matrix)
	c.hasAgentText = c.hasAgentText || holdsAgentText(c.workflow.get("env"), job.get("env"), c.matrix)
	dir := cmp.Or(workingDirectory(job), workingDirectory(c.workflow.node))
	return steps{call: c, dir: dir}.read(list)
}

func workingDirectory(n node) string {
	return n.get("defaults").get("run").get("working-directory").text
}

func (s steps) read(list []node) route {
	for _, step := range list {
		if !s.reader.visit() || !s.mayHold(step.get("if")) {
			continue
		}
		s.hasAgentText = s.hasAgentText || holdsAgentText(step.get("env"), step.get("with"))
		if via := s.readStep(step); via.found() {
			return via
		}
		s.foreign = cmp.Or(s.foreign, s.otherRepoOf(step))
	}
	return ""
}

func (s steps) readStep(step node) route {
	with := step.get("with")
	switch action := actionOf(step); {
	case action == "":
		return s.readScript(step, step.get("run").text, true)
	case action == checkoutAction:
		return s.readCheckout(with)
	case action == scriptAction:
		return s.readScript(step, with.get("script").text, false)
	case action == "actions/download-artifact" && s.event.closeness != unrelated:
		return "downloads artifacts"
	case slices.Contains(inertActions(), action):
		return ""
	default:
		return s.readAction(step)
	}
}

// actionOf returns the action that a step uses, in lower case and without its version.
func actionOf(step node) string {
	action, _, _ := strings.Cut(step.get("uses").text, "@")
	return strings.ToLower(action)
}

// otherRepoOf returns the repository that a step checks out, if that is plainly not the workflow's own.
func (s steps) otherRepoOf(step node) string {
	if actionOf(step) == checkoutAction {
		for _, v := range s.expand(step.get("with").get("repository").text) {
			if !s.mayBeOwn(v) {
				return v.text
			}
		}
	}
	return ""
}

func (s steps) mayBeOwn(repo value) bool {
	own := s.reader.push.Repo
	return repo.kind != textValue || repo.text == "" || own == "" || strings.EqualFold(repo.text, own)
}

func (s steps) readCheckout(with node) route {
	push := s.reader.push
	mayBeHead := func(v value) bool {
		if v.known() && (v.text == "" || v.kind == booleanValue) { // The event's own commit.
			return s.event.closeness == carrying
		}
		return v.kind != baseValue && (!v.hasText() || strings.HasSuffix(v.text, push.Branch) || strings.Contains(v.text, "pull/"))
	}
	if slices.ContainsFunc(s.expand(with.get("repository").text), s.mayBeOwn) && slices.ContainsFunc(s.expand(with.get("ref").text), mayBeHead) {
		return "checks out a ref that may be the branch"
	}
	return ""
}

// readAction looks inside a composite action, and at the program of one that is in the repository.
func (s steps) readAction(step node) route {
	uses := step.get("uses").text
	unknown := route("uses " + uses + ", and Paddock cannot tell that this leaves the branch alone")
	if s.event.closeness == unrelated {
		if unknown = ""; !strings.HasPrefix(uses, "./") {
			return ""
		}
	}
	from, dir := s.reader.resolve(uses, s.checkout)
	definition := s.reader.read(from, path.Join(dir, "action.yml"))
	if definition.missing {
		definition = s.reader.read(from, path.Join(dir, "action.yaml"))
	}
	action, problem := parseYAML(definition)
	runs := action.get("runs")
	switch using := strings.ToLower(runs.get("using").text); {
	case problem != "" || s.depth == maxDepth:
		return unknown
	case using == "composite":
		inner := steps{call: s.call, dir: dir, foreign: cmp.Or(s.foreign, from.name)}
		inner.depth, inner.contexts = s.depth+1, s.withInputs(action.get("inputs"), step.get("with"))
		inner.namesHead = s.namesHead || namesHead(step, action.get("inputs"))
		return inner.read(runs.get("steps").items)
	case strings.HasPrefix(using, "node") && from == s.checkout && !namesHead(step):
		programs := runs.get("pre").text + " " + runs.get("main").text + " " + runs.get("post").text
		return s.readFilesNamedIn(programs, []string{dir}, maxScriptDepth)
	default:
		return unknown
	}
}

const (
	checkoutAction = "actions/checkout"
	scriptAction   = "actions/github-script"
)

// leavesCodeAlone reports whether a step is known to fetch nothing of the repository's.
func leavesCodeAlone(step node) bool {
	if script := step.get("with").get("script").text; actionOf(step) == scriptAction {
		return !patterns().fetches.MatchString(script) && !patterns().loads.MatchString(script) && !holdsAgentText(node{text: script})
	}
	return slices.Contains(inertActions(), actionOf(step))
}

// inertActions are well-known actions that label, comment, notify or install a tool, and run nothing of a pull request's.
func inertActions() []string {
	return []string{
		"actions/add-to-project", "actions/cache", "actions/cache/restore", "actions/cache/save", "actions/create-github-app-token",
		"actions/first-interaction", "actions/labeler", "actions/setup-dotnet", "actions/setup-go", "actions/setup-java",
		"actions/setup-node", "actions/setup-python", "actions/stale", "actions/upload-artifact",
		"actions-ecosystem/action-add-labels", "actions-ecosystem/action-remove-labels",
		"amannn/action-semantic-pull-request", "contributor-assistant/github-action", "dependabot/fetch-metadata",
		"dessant/label-actions", "dessant/lock-threads", "eps1lon/actions-label-merge-conflict", "github/issue-labeler",
		"kentaro-m/auto-assign-action", "marocchino/sticky-pull-request-comment", "peter-evans/create-or-update-comment",
		"peter-evans/find-comment", "release-drafter/release-drafter", "slackapi/slack-github-action",
		"step-security/harden-runner", "thollander/actions-comment-pull-request", "tibdex/github-app-token",
	}
}
