package ci

import (
	"maps"
	"slices"
	"strings"
)

// closeness is how near an event brings a job to the branch's code.
type closeness int

const (
	// unrelated events run the default branch's code, and say nothing of the branch.
	unrelated closeness = iota
	// naming events run the default branch's code too, but tell the job where the branch's is.
	naming
	// carrying events run on the branch's own commit.
	carrying
)

// event is something that happens because of a session.
type event struct {
	name string
	closeness
	// types are those that can happen without a person, or nil for all.
	types []string
	// onPull says that the event is about the pull request, and byOthers that Paddock is not its actor.
	onPull, byOthers bool
	// builds says that the event is one on which projects are built, so any script is taken to run the code.
	builds bool
	// after is the run that a workflow_run follows.
	after *run
}

// events returns what a push, its pull request, and Paddock's reviews, comments, labels and checks set off.
func events() []event {
	pull := []string{"opened", "synchronize", "edited", "labeled", "unlabeled", "review_requested"}
	return []event{
		{name: "pull_request", closeness: carrying, builds: true, types: pull, onPull: true},
		{name: "push", closeness: carrying, builds: true},
		{name: "create", closeness: carrying, builds: true},
		{name: "pull_request_review", closeness: carrying, onPull: true},
		{name: "pull_request_review_comment", closeness: carrying, types: []string{"created", "edited"}, onPull: true},
		// Services that make previews deploy every branch.
		{name: "deployment", closeness: carrying, byOthers: true},
		{name: "deployment_status", closeness: carrying, byOthers: true},
		{name: "pull_request_target", closeness: naming, types: pull, onPull: true},
		{name: "issue_comment", closeness: naming, types: []string{"created", "edited"}},
		{name: "check_run", closeness: naming, byOthers: true},
		{name: "check_suite", closeness: naming, byOthers: true},
		{name: "status", closeness: naming, byOthers: true},
		{name: "issues", closeness: unrelated, types: []string{"opened", "labeled", "unlabeled"}},
	}
}

// run is a workflow that may start, as a workflow_run sees it. An empty field may have any value.
type run struct {
	workflow, event, branch string
	// related says that the run is about the branch, or may have left artifacts of its code.
	related bool
}

// actions returns the types of an event that a trigger takes, which is nil for all, and whether there are some.
func (e event) actions(trigger node) (actions []string, some bool) {
	actions = trigger.get("types").list()
	if len(actions) == 0 && strings.HasPrefix(e.name, "pull_request") && !strings.Contains(e.name, "review") {
		actions = []string{"opened", "synchronize"}
	}
	if len(actions) == 0 || e.types == nil {
		return actions, true
	}
	actions = slices.DeleteFunc(actions, func(action string) bool { return !slices.Contains(e.types, strings.ToLower(action)) })
	return actions, len(actions) > 0
}

// starts reports whether an event may start a workflow that has the trigger for it.
func (r *reader) starts(e event, trigger node) bool {
	if _, some := e.actions(trigger); !some {
		return false
	}
	switch e.name {
	case "push":
		onlyTags := filters(trigger, "tags") && trigger.get("branches").key == "" && trigger.get("branches-ignore").key == ""
		return !onlyTags && passes(trigger, "branches", r.push.Branch) && r.passesPaths(trigger)
	case "pull_request", "pull_request_target":
		return (r.push.Base == "" || passes(trigger, "branches", r.push.Base)) && r.passesPaths(trigger)
	case "workflow_run":
		return (e.after.workflow == "" || namesWorkflow(trigger, e.after.workflow)) && (e.after.branch == "" || passes(trigger, "branches", e.after.branch))
	default:
		return true
	}
}

// namesWorkflow takes each entry both as a name and as a pattern.
func namesWorkflow(trigger node, name string) bool {
	same := func(entry string) bool { return strings.EqualFold(entry, name) }
	return slices.ContainsFunc(trigger.get("workflows").list(), same) || passes(trigger, "workflows", name)
}

func (r *reader) passesPaths(trigger node) bool {
	if !filters(trigger, "paths") || r.push.Changed == nil {
		return true
	}
	const maxPaths = 3000
	changed, known, err := r.push.Changed()
	r.fail(err)
	return !known || len(changed) > maxPaths || passes(trigger, "paths", changed...)
}

// runOf returns the run that an event makes of a workflow.
func (r *reader) runOf(e event, workflow string, ranCode bool) run {
	started := run{workflow: workflow, event: e.name, related: ranCode || e.closeness != unrelated}
	switch {
	case e.builds:
		started.branch = r.push.Branch
	case e.closeness != carrying && !e.onPull:
		started.branch = r.push.DefaultBranch
	}
	return started
}

// githubContext returns what is certain of the context "github" in a run that a trigger starts.
func (r *reader) githubContext(e event, trigger node) map[string]values {
	p, known := r.push, map[string]values{}
	set := func(path string, texts ...string) {
		for _, s := range texts {
			if s != "" {
				known["github."+path] = known["github."+path].with(text(s))
			}
		}
	}
	owner, _, _ := strings.Cut(p.Repo, "/")
	actions, _ := e.actions(trigger)
	set("event_name", e.name)
	set("event.action", actions...)
	set("repository", p.Repo)
	set("repository_owner", owner)
	set("event.repository.full_name", p.Repo)
	set("event.repository.default_branch", p.DefaultBranch)
	if !e.byOthers {
		set("actor", p.Actor)
	}
	if e.after != nil {
		set("event.workflow_run.event", e.after.event)
		set("event.workflow_run.head_branch", e.after.branch)
	}
	base := values{{kind: baseValue}}
	if e.onPull {
		known["github.event.pull_request.merged"] = values{boolean(false)}
		known["github.event.pull_request.base.sha"] = base
		set("event.pull_request.head.repo.full_name", p.Repo)
		set("event.pull_request.base.repo.full_name", p.Repo)
		set("event.pull_request.head.ref", p.Branch)
		set("event.pull_request.base.ref", p.Base)
		set("event.pull_request.user.login", p.Author)
	}
	switch e.name {
	case "pull_request", "pull_request_target":
		set("head_ref", p.Branch)
		set("base_ref", p.Base)
	case "push":
		set("event.ref", "refs/heads/"+p.Branch)
	case "create":
		set("event.ref", p.Branch)
		set("event.ref_type", "branch")
	}
	switch {
	case e.name == "push" || e.name == "create":
		set("ref", "refs/heads/"+p.Branch)
		set("ref_name", p.Branch)
		set("ref_type", "branch")
	case e.closeness != carrying:
		maps.Copy(known, map[string]values{"github.ref": base, "github.ref_name": base, "github.sha": base, "github.workflow_sha": base})
	case e.onPull:
		known["github.ref"], known["github.ref_name"] = values{{numberedValue, "refs/pull/1/merge"}}, values{{numberedValue, "1/merge"}}
		set("ref_type", "branch")
	}
	for _, path := range []string{"github.base_ref", "github.event.pull_request.base.ref", "github.event.repository.default_branch"} {
		if known[path] == nil {
			known[path] = base
		}
	}
	return known
}
