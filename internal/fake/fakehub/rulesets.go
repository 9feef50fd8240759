package fakehub

import (
	"regexp"
	"slices"
	"strings"
)

// Ruleset is a set of rules for some branches. Any ruleset makes a branch "protected".
type Ruleset struct {
	// Branches is a branch's name, or a prefix and "*". Empty means every branch.
	Branches string
	// Rules are GitHub's types of rule. A push meets creation, update, pull_request, required_status_checks,
	// non_fast_forward and required_signatures. The others are only listed.
	Rules []string
	// NamePattern, if set, is a regular expression that the name of a new branch must match.
	NamePattern string
	// Bypass exempts the App.
	Bypass bool
}

type ruleset struct {
	Ruleset
	id int64
}

// AddRuleset adds an active ruleset, and returns a function that removes it.
func (r *Repo) AddRuleset(set Ruleset) (remove func()) {
	added := &ruleset{Ruleset: set}
	r.hub.act("add a ruleset", func() error {
		added.id, r.rulesets = r.hub.nextID(), append(r.rulesets, added)
		_, err := regexp.Compile(set.NamePattern)
		return err
	})
	return func() {
		defer r.hub.change()()
		r.rulesets = filter(r.rulesets, func(other *ruleset) bool { return other != added })
	}
}

func (r *Repo) rulesetsOn(branch string) []*ruleset {
	return filter(r.rulesets, func(set *ruleset) bool {
		prefix, wild := strings.CutSuffix(set.Branches, "*")
		return set.Branches == "" || set.Branches == branch || wild && strings.HasPrefix(branch, prefix)
	})
}

// violation says why the ruleset refuses any push to a branch, or is empty.
func (set *ruleset) violation(branch string, creates bool) string {
	has := func(rule string) bool { return slices.Contains(set.Rules, rule) }
	named, _ := regexp.MatchString(set.NamePattern, branch) // AddRuleset has reported a bad pattern
	switch {
	case creates && has("creation"):
		return "Cannot create ref due to creations being restricted."
	case creates && !named:
		return "Branch name must match a given regex pattern: " + set.NamePattern
	case has("required_status_checks"):
		return "Required status checks are expected."
	case !creates && has("update"):
		return "Cannot update this protected ref."
	case !creates && has("pull_request"):
		return "Changes must be made through a pull request."
	}
	return ""
}

// pushCommand captures the old commit and the branch of each command in a push.
var pushCommand = regexp.MustCompile(`([0-9a-f]{40}) [0-9a-f]{40} refs/heads/([^\x00\n ]+)`)

// receive notes a push, and returns what the pre-receive hook must know of the rules on its first branch.
func (r *Repo) receive(request []byte) (env []string) {
	defer r.hub.view()()
	command := pushCommand.FindSubmatch(request)
	if command == nil {
		return nil
	}
	branch, creates := string(command[2]), strings.Trim(string(command[1]), "0") == ""
	r.unseenPushes[branch] = new(r.hub.lag.Pushes)
	for _, set := range filter(r.rulesetsOn(branch), func(set *ruleset) bool { return !set.Bypass }) {
		if reason := set.violation(branch, creates); reason != "" {
			env = append(env, "HUB_REJECT=error: GH013: Repository rule violations found for refs/heads/"+branch+". "+reason)
		}
		if slices.Contains(set.Rules, "required_signatures") {
			env = append(env, "HUB_SIGNED="+branch)
		}
		if !creates && slices.Contains(set.Rules, "non_fast_forward") {
			env = append(env, "HUB_NO_FORCE=true")
		}
	}
	return env
}

func (h *Hub) listBranchRules(c *call) (document, error) {
	rules := []document{}
	for _, set := range c.repo.rulesetsOn(c.vars["branch"]) {
		source := join(field("ruleset_id", set.id), field("ruleset_source_type", "Repository"), field("ruleset_source", c.repo.FullName()))
		for _, rule := range set.Rules {
			rules = append(rules, join(field("type", rule), source))
		}
		if set.NamePattern != "" {
			rules = append(rules, join(field("type", "branch_name_pattern"), source,
				field("parameters", join(field("operator", "regex"), field("pattern", set.NamePattern)))))
		}
	}
	return encode(page(c, rules)), nil
}

func (h *Hub) getRuleset(c *call) (document, error) {
	i := slices.IndexFunc(c.repo.rulesets, func(set *ruleset) bool { return set.id == c.id("ruleset_id") })
	if i < 0 {
		return nil, notFound()
	}
	set, bypass := c.repo.rulesets[i], "never"
	if set.Bypass {
		bypass = "always"
	}
	return join(field("id", set.id), field("name", "Branches"), field("source", c.repo.FullName()),
		field("enforcement", "active"), field("current_user_can_bypass", bypass)), nil
}
