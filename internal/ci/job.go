package ci

import (
	"slices"
	"strings"
)

// call is one use of a workflow: by an event, or by a job of another workflow.
type call struct {
	reader   *reader
	event    event
	workflow *workflow
	contexts
	// checkout is what actions/checkout gives a job by default.
	checkout *source
	depth    int

	// permissions are those of the calling job, if it or a caller of its own has any.
	permissions node
	// ownSecrets says that a secret's name is the repository's, and not one that a caller chose.
	ownSecrets bool
	// route is how the branch's code reached the calling job, and namesHead says that an input names the branch.
	route     route
	namesHead bool
	// hasAgentText says that a variable or an input holds an agent's words.
	hasAgentText bool
}

// jobResult is what a job means for those that need it.
type jobResult struct{ skipped, ranCode bool }

// readJobs records the exposures of the workflow's jobs, and reports whether any may run the branch's code.
func (c call) readJobs() (ranCode bool) {
	jobs := c.workflow.get("jobs")
	results := map[string]jobResult{}
	var read func(job node) jobResult
	read = func(job node) jobResult {
		if result, known := results[job.key]; known || !job.isMap || !c.reader.visit() {
			return result
		}
		results[job.key] = jobResult{} // GitHub refuses jobs that need each other.
		via, afterSkipped := c.route, false
		for _, name := range job.get("needs").list() {
			needed := read(jobs.get(name))
			afterSkipped = afterSkipped || needed.skipped
			if needed.ranCode && !via.found() {
				via = route("needs the job " + name + ", and that may run the branch's code")
			}
		}
		result := jobResult{skipped: c.skips(job, afterSkipped)}
		result.ranCode = !result.skipped && c.readJob(job, via)
		results[job.key] = result
		return result
	}
	for _, job := range jobs.fields {
		ranCode = read(job).ranCode || ranCode
	}
	return ranCode
}

// skips reports whether a job certainly does not run.
func (c call) skips(job node, afterSkipped bool) bool {
	asksForStatus := false
	job.get("if").expressions(func(e expression) {
		asksForStatus = asksForStatus || slices.Contains([]string{"always", "cancelled", "failure", "success", opaque}, e.operator)
	})
	return !c.workflow.byAgent && (afterSkipped && !asksForStatus || !c.mayHold(job.get("if")))
}

func (c call) readJob(job node, via route) (ranCode bool) {
	c.matrix = job.get("strategy").get("matrix")
	for _, permissions := range []node{c.workflow.get("permissions"), job.get("permissions")} {
		if !permissions.empty() {
			c.permissions = permissions
		}
	}
	if c.workflow.byAgent {
		via = direct
	}
	if job.get("uses").text != "" {
		return c.readCaller(job, via)
	}
	if own := c.routeInto(job); own == direct || !via.found() {
		via = own
	}
	if via.found() {
		c.record(job, via, slices.Concat(c.secrets(job), c.token(), c.runners(job)))
	}
	return via.found()
}

// readCaller reads a job that calls a reusable workflow.
func (c call) readCaller(job node, via route) (ranCode bool) {
	r := c.reader
	called := r.workflow(r.resolve(job.get("uses").text, c.workflow.from))
	inherits := strings.EqualFold(job.get("secrets").text, "inherit")
	if c.depth == maxDepth {
		called = &workflow{file: called.file, problem: "workflows call each other too deeply"}
	}
	if called.problem != "" {
		if c.event.closeness == unrelated && !via.found() && called.from != c.workflow.from {
			return false
		}
		found := slices.Concat(c.secrets(job), c.token())
		if inherits && c.ownSecrets {
			found = append(found, secret("*"))
		}
		r.addUnreadable(called)
		c.record(job, route("calls a workflow that Paddock cannot read"), found)
		return true
	}
	inner := c
	inner.workflow, inner.depth, inner.route, inner.ownSecrets = called, c.depth+1, via, c.ownSecrets && inherits
	inner.namesHead = c.namesHead || namesHead(job.get("with"), c.matrix)
	inner.hasAgentText = c.hasAgentText || holdsAgentText(job.get("with"), c.matrix)
	trigger, _ := called.trigger("workflow_call")
	inner.contexts = c.withInputs(trigger.get("inputs"), job.get("with"))
	if ranCode = inner.readJobs(); ranCode {
		c.record(job, route("passes it to "+called.file), c.secrets(job))
	}
	return ranCode
}

// withInputs returns the contexts of a workflow or an action that declares some inputs and is given others.
func (c contexts) withInputs(declared, given node) contexts {
	inner := contexts{github: c.github, inputs: map[string]values{}}
	for _, input := range declared.fields {
		if fallback := input.get("default"); fallback.text != "" {
			inner.inputs[strings.ToLower(input.key)] = contexts{github: c.github}.scalar(fallback)
		} else {
			// Which empty value it is depends on the input's type.
			inner.inputs[strings.ToLower(input.key)] = values{{kind: nullValue}}
		}
	}
	for _, input := range given.fields {
		inner.inputs[strings.ToLower(input.key)] = c.scalar(input)
	}
	return inner
}

func (c call) record(job node, via route, found []Exposure) {
	for _, e := range found {
		e.File, e.Job, e.Event = c.workflow.file, job.key, c.event.name
		if via != direct {
			e.Route = string(via)
		}
		c.reader.add(e)
	}
}
