package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"
)

// Rulesets is access to the rules that GitHub holds a repository's branches to.
type Rulesets struct{ repo *Repo }

// Rulesets returns that part of the repository.
func (r *Repo) Rulesets() Rulesets { return Rulesets{r} }

// Rule is one rule of a ruleset. go-github's own type fails on a kind of rule that it does not know.
type Rule struct {
	Type       string `json:"type"`
	Ruleset    int64  `json:"ruleset_id"`
	Source     string `json:"ruleset_source"`
	Parameters struct {
		Operator    string `json:"operator"`
		Pattern     string `json:"pattern"`
		Negate      bool   `json:"negate"`
		NotOnCreate bool   `json:"do_not_enforce_on_create"`
	} `json:"parameters"`
}

// String names the rule for a person who must find it.
func (r Rule) String() string {
	return fmt.Sprintf("the rule %s of ruleset %d in %s", r.Type, r.Ruleset, r.Source)
}

// StopsPush reports whether the rule refuses every push to a branch, whatever its commits are.
func (r Rule) StopsPush(branch string, exists bool) bool {
	switch r.Type {
	case "creation":
		return !exists
	case "branch_name_pattern":
		return !exists && !r.allowsName(branch)
	case "required_status_checks", "workflows":
		return exists || !r.Parameters.NotOnCreate
	case "update", "pull_request", "merge_queue", "required_deployments", "code_scanning":
		return exists
	default:
		return false
	}
}

// allowsName leaves a pattern that it cannot read for GitHub to judge.
func (r Rule) allowsName(branch string) bool {
	var matches bool
	switch pattern := r.Parameters.Pattern; r.Parameters.Operator {
	case "starts_with":
		matches = strings.HasPrefix(branch, pattern)
	case "ends_with":
		matches = strings.HasSuffix(branch, pattern)
	case "contains":
		matches = strings.Contains(branch, pattern)
	case "regex":
		var err error
		if matches, err = regexp.MatchString(pattern, branch); err != nil {
			return true
		}
	default:
		return true
	}
	return matches != r.Parameters.Negate
}

// Rules are the active rules on one branch.
type Rules []Rule

// Has reports whether there is a rule of a type, such as "required_signatures".
func (rules Rules) Has(kind string) bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.Type == kind })
}

// Rules returns the rules on a branch, which need not exist.
func (s Rulesets) Rules(ctx context.Context, branch string) (Rules, error) {
	var all Rules
	for rule, err := range pages(func(page github.ListOptions) (rules []Rule, resp *github.Response, err error) {
		path := fmt.Sprintf("repos/%s/rules/branches/%s?page=%d&per_page=%d", s.repo.FullName(), url.PathEscape(branch), page.Page, page.PerPage)
		resp, err = get(ctx, s.repo.api, path, &rules)
		return rules, resp, err
	}) {
		if Gone(err) || Status(err) == http.StatusForbidden {
			return nil, nil // the server or the plan has no rulesets
		}
		if err != nil {
			return nil, fmt.Errorf("read the rules of %s: %w", branch, err)
		}
		all = append(all, rule)
	}
	return all, nil
}

// Binds reports whether a rule holds for the App, which may be on its ruleset's bypass list. If the
// ruleset does not say, only a push can tell, so it reports false.
func (s Rulesets) Binds(ctx context.Context, rule Rule) (bool, error) {
	var ruleset struct {
		Bypass string `json:"current_user_can_bypass"`
	}
	_, err := get(ctx, s.repo.api, fmt.Sprintf("repos/%s/rulesets/%d", s.repo.FullName(), rule.Ruleset), &ruleset)
	if Gone(err) || Status(err) == http.StatusForbidden {
		return true, nil
	}
	return ruleset.Bypass == "never" || ruleset.Bypass == "pull_requests_only", err
}

// Guarded reports whether a branch that exists takes changes only through a pull request or after checks.
// Any ruleset at all makes GitHub call a branch protected, so that flag alone does not say.
func (s Rulesets) Guarded(ctx context.Context, branch Branch) (bool, error) {
	if !branch.protected || branch.classic {
		return branch.classic, nil
	}
	rules, err := s.Rules(ctx, branch.name)
	// With no rule to explain the flag, the protection is classic, and an App cannot read what that allows.
	return len(rules) == 0 || slices.ContainsFunc(rules, func(rule Rule) bool { return rule.StopsPush(branch.name, true) }), err
}
