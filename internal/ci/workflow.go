package ci

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
)

const workflowsDir = ".github/workflows"

// workflow is a file of GitHub Actions.
type workflow struct {
	node
	from *source
	// file is its path, after its repository's name if that is another.
	file string
	// problem says why it cannot be read.
	problem string
	// byAgent says that the agent may have written it, so that nothing in it is taken on trust.
	byAgent bool
}

func (w *workflow) name() string { return cmp.Or(w.get("name").text, w.file) }

// trigger returns what the workflow's "on" says about an event.
func (w *workflow) trigger(event string) (trigger node, found bool) {
	on := w.get("on")
	trigger = on.get(event)
	return trigger, trigger.key != "" || slices.ContainsFunc(on.list(), func(name string) bool { return strings.EqualFold(name, event) })
}

func (r *reader) workflow(from *source, file string) *workflow {
	if w := from.workflows[file]; w != nil {
		return w
	}
	content := r.read(from, file)
	w := &workflow{from: from, file: path.Join(from.name, file)}
	w.node, w.problem = parseYAML(content)
	if w.problem == "" && !w.empty() && !w.wellFormed() {
		w.problem = `it does not have the "on" and "jobs" of a workflow`
	}
	w.byAgent = r.push.EditsWorkflows && from == r.head && !bytes.Equal(content.data, r.read(r.base, file).data)
	from.workflows[file] = w
	return w
}

func (w *workflow) wellFormed() bool {
	jobs := w.get("jobs")
	return !w.get("on").empty() && (jobs.isMap || jobs.empty()) && !slices.ContainsFunc(jobs.fields, func(job node) bool { return !job.isMap })
}

func (r *reader) addUnreadable(w *workflow) {
	r.add(Exposure{Kind: Unreadable, Name: w.file, File: w.file, What: "a workflow that Paddock cannot read (" + w.problem + ")"})
}

// readWorkflows follows every event, and then the runs that those start.
func (r *reader) readWorkflows() {
	var all []*workflow
	var runs []run
	for _, from := range r.own() {
		for _, name := range matching(whole(`.*\.ya?ml`), r.list(from, workflowsDir)) {
			w := r.workflow(from, path.Join(workflowsDir, name))
			if w.problem == "" {
				all = append(all, w)
			} else {
				r.addUnreadable(w)
				runs = append(runs, run{related: true})
			}
		}
	}
	runs = append(runs, r.runsWithoutFiles(all)...)
	for _, e := range events() {
		runs = append(runs, r.follow(e, all)...)
	}
	followed := map[run]bool{}
	for i := 0; i < len(runs); i++ {
		if earlier := runs[i]; !followed[earlier] {
			followed[earlier] = true
			e := event{name: "workflow_run", byOthers: true, after: &earlier}
			if earlier.related {
				e.closeness = naming
			}
			runs = append(runs, r.follow(e, all)...)
		}
	}
}

// runsWithoutFiles returns the workflows that are waited for and have no file, as one that an organisation requires has none.
func (r *reader) runsWithoutFiles(all []*workflow) (runs []run) {
	for _, w := range all {
		trigger, _ := w.trigger("workflow_run")
		for _, name := range trigger.get("workflows").list() {
			pattern := compilePattern(name)
			if !slices.ContainsFunc(all, func(w *workflow) bool { return w.name() == name || pattern != nil && pattern.MatchString(w.name()) }) {
				runs = append(runs, run{workflow: name, branch: r.push.Branch, related: true})
			}
		}
	}
	return runs
}

// follow reads the workflows that an event starts, and returns their runs.
func (r *reader) follow(e event, all []*workflow) (runs []run) {
	// The base's workflows count for every event, since one merge brings them to the branch.
	other := r.defaultBranch
	if e.closeness == carrying {
		other = r.head
	}
	for _, w := range all {
		trigger, found := w.trigger(e.name)
		if !found || w.from != r.base && w.from != other || !r.visit() || !w.byAgent && !r.starts(e, trigger) {
			continue
		}
		top := call{reader: r, event: e, workflow: w, checkout: w.from, ownSecrets: true}
		top.github = r.githubContext(e, trigger)
		runs = append(runs, r.runOf(e, w.name(), top.readJobs()))
	}
	return runs
}
