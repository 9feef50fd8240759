package ci

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	allSecrets = "secrets.*"
	// DefaultToken names the token of a job for which no permissions are set.
	DefaultToken = "permissions.default"
)

func secret(name string) Exposure {
	if name == "*" || name == "" {
		return Exposure{Kind: Secret, Name: allSecrets, What: "every secret"}
	}
	return Exposure{Kind: Secret, Name: strings.ToUpper(name), What: "a secret"}
}

// secrets returns those that a job names anywhere. Its runner is given them all, so code in one step
// can read those of another, even of one that is skipped.
func (c call) secrets(job node) (found []Exposure) {
	// A caller's secrets are recorded there, under their real names. An environment's need no passing on.
	if !c.ownSecrets && job.get("environment").empty() {
		return nil
	}
	scope := []node{job}
	if job.get("uses").text == "" {
		scope = append(scope, c.workflow.get("env"), c.workflow.get("defaults"))
	}
	node{items: scope}.expressions(func(e expression) {
		switch {
		case len(e.path) == 0 || e.path[0] != "secrets":
		case len(e.path) == 1:
			found = append(found, secret("*"))
		case e.path[1] != "github_token": // Its permissions decide.
			found = append(found, secret(e.path[1]))
		}
	})
	return found
}

// token returns what a job's GITHUB_TOKEN may do besides reading. Every job has one, named or not.
func (c call) token() (found []Exposure) {
	add := func(name, what string) {
		found = append(found, Exposure{Kind: Token, Name: "permissions." + strings.ToLower(name), What: what})
	}
	switch permissions := c.permissions; {
	case permissions.empty():
		switch c.reader.defaultToken() {
		case UnknownAccess:
			add("default", "a token whose permissions the workflow does not set and Paddock cannot learn")
		case WriteAccess:
			add("default", "a token that can write, as the repository's do by default")
		case ReadAccess:
		}
	case !permissions.isMap && permissions.text != "read-all":
		add("write-all", "a token that can write everything")
	}
	for _, scope := range c.permissions.fields {
		switch {
		case scope.text == "read" || scope.text == "none":
		case strings.EqualFold(scope.key, "id-token"):
			add(scope.key, "a token that can prove the repository's identity")
		default:
			add(scope.key, "a token that can write")
		}
	}
	return found
}

func (r *reader) defaultToken() Access {
	if r.push.DefaultToken == nil || r.err != nil {
		return UnknownAccess
	}
	access, err := r.push.DefaultToken()
	r.fail(err)
	return access
}

// hostedLabel matches GitHub's standard runners. Its larger ones have names of their owner's choosing.
var hostedLabel = regexp.MustCompile(`(?i)^(ubuntu-(latest|slim|\d\d\.\d\d(-arm)?)|windows-(latest|\d{4}(-vs\d{4})?|\d\d-arm)|macos-(latest|\d\d(\.\d\d)?)(-(intel|large|xlarge))?)$`)

// runners returns those of a job that may be self-hosted.
func (c call) runners(job node) (found []Exposure) {
	add := func(name, what string) {
		found = append(found, Exposure{Kind: Runner, Name: "runs-on." + strings.ToLower(name), What: what})
	}
	const selfHosted = "a runner that may be self-hosted"
	labels, group := job.get("runs-on"), job.get("runs-on").get("group")
	if labels.isMap {
		labels = labels.get("labels")
	}
	groups, groupsKnown := c.labels(group)
	custom, labelsKnown := c.labels(labels)
	if !c.reader.push.NoHostedRunners {
		custom = slices.DeleteFunc(custom, hostedLabel.MatchString)
	}
	if !groupsKnown || !labelsKnown {
		add(path.Base(c.workflow.file)+"."+job.key, "a runner that an expression chooses")
	}
	for _, name := range groups {
		add("group."+name, "a group of runners that may be self-hosted")
	}
	switch {
	case len(groups) > 0 || len(custom) == 0:
	case len(labels.items) > 0: // One runner has them all.
		add(strings.Join(custom, "+"), selfHosted)
	default:
		for _, label := range custom {
			add(label, selfHosted)
		}
	}
	return found
}

// labels returns the texts that a value or a list may come to, and whether those are all.
func (c call) labels(n node) (labels []string, known bool) {
	known = !n.isMap
	for _, template := range n.list() {
		known = known && template != ""
		for _, v := range c.expand(template) {
			// A value that some combinations of a matrix lack leaves a stump, which names no runner.
			stump := v.text == "" || strings.Trim(v.text, "-") != v.text && v.text != template
			switch {
			case !v.hasText():
				known = false
			case v.kind != booleanValue && !stump:
				labels = append(labels, v.text)
			}
		}
	}
	return labels, known
}
