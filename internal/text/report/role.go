package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// Definition is a session's role, as anybody who can read the repository may see it.
type Definition struct {
	// Resolved is [roles.Role.Disclosed], and Settings are its own.
	Resolved roles.Role
	Settings []roles.Setting
	Digest   string
}

func describeRole(role roles.Role) Definition {
	disclosed := role.Disclosed()
	return Definition{Resolved: disclosed, Settings: disclosed.Settings(), Digest: role.Digest()}
}

// originText says where a value was written, to a reader who can open only what is on GitHub.
func originText(p *page, s Session, o roles.Origin) string {
	file := func(repo, path string) string {
		url := s.Links.Site + "/" + repo + "/blob/HEAD/" + path + "#L" + strconv.Itoa(o.Line)
		return link(p.code(roles.Origin{File: path, Line: o.Line}.String()), url)
	}
	switch o.Layer() {
	case roles.RepositoryLayer:
		return "this repository, in " + file(s.Token.Repo, o.File)
	case roles.OrganisationLayer:
		owner, path, _ := strings.Cut(o.File, "/.github/")
		return "the organisation, in " + file(owner+"/.github", path)
	case roles.OperatorLayer:
		return "the operator of this Paddock"
	case roles.StockLayer:
		return "Paddock's stock role"
	default:
		return "Paddock's default"
	}
}

func modeText(p *page, s Session) string {
	switch m := s.Mode; {
	case m.Name == "":
		return ""
	case m.Origin.Layer() == roles.DefaultLayer:
		return p.code(string(m.Name)) + ", the default"
	default:
		return p.code(string(m.Name)) + ", chosen by " + originText(p, s, m.Origin)
	}
}

// agentText names the models that were used or, until there are any, the one that the role asks for.
func agentText(p *page, s Session) string {
	a := s.Definition.Resolved.Agent
	name := optionalText(p, string(a.Kind))
	if len(a.Command) > 0 {
		name = "the program " + p.code(a.Command[0])
	}
	switch {
	case len(s.Models) > 0:
		return name + ", which used " + p.codes(s.Models)
	case a.Model != "":
		return name + ", with the model " + p.code(a.Model)
	case name != "" && len(a.Command) == 0:
		return name + ", with its default model"
	default:
		return name
	}
}

// modelNames leaves out the entry under an agent's own name, which it has if it alone counted and named no model.
func modelNames(kind agent.Kind, usage meter.Usage) []string {
	names := each(usage, func(used meter.ModelUsage) string { return used.Model })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == string(kind) })
}

func imageText(p *page, role roles.Role) string {
	if role.Sandbox.Build != "" {
		return "built from the default branch's " + p.code(role.Sandbox.Build)
	}
	return optionalText(p, role.Sandbox.Image)
}

// toolsText names those that write, and counts the rest.
func toolsText(p *page, role roles.Role) string {
	var parts []string
	for _, name := range role.Tools {
		if writes := roles.ToolWrites(name); writes != "" {
			parts = append(parts, p.code(name)+" (writes "+writes+")")
		}
	}
	if rest := len(role.Tools) - len(parts); rest > 0 {
		parts = append(parts, number(rest)+" for reading and for its own result")
	}
	return strings.Join(parts, ", ")
}

func serversText(p *page, s Session) string {
	return strings.Join(some(sortedNames(s.Definition.Resolved.MCP), p.items, func(name string) string {
		if slices.ContainsFunc(s.FailedServers, func(failed roles.FailedServer) bool { return failed.Name == name }) {
			return p.code(name) + " (⚠️ did not start)"
		}
		return p.code(name)
	}), ", ")
}

// cedarRulesText says who has written some.
func cedarRulesText(p *page, s Session) string {
	sandbox := s.Definition.Resolved.Sandbox
	if len(sandbox.Policies) == 0 {
		return ""
	}
	authors := slices.Compact(each(sandbox.Policies, func(rules roles.Policy) string { return originText(p, s, rules.Origin) }))
	line := "from " + strings.Join(authors, " and from ")
	if sandbox.NoStockPolicy {
		line += ", in place of the stock policy"
	}
	return line + "; they are under Role, below"
}

func sortedNames[T any](all map[string]T) []string { return slices.Sorted(maps.Keys(all)) }

// addRole adds every setting, so that two roles which differ in any key read differently.
func addRole(p *page, s Session) {
	// All keys but a flood of variables are shown at every level of detail.
	const minRows = 80
	settings := s.Definition.Settings
	if len(settings) == 0 {
		return
	}
	p.add("### Role")
	p.fold("Every setting, and who chose it", func() {
		rows := some(settings, max(p.items, minRows), func(setting roles.Setting) string {
			from := slices.Compact(each(setting.Origins, func(o roles.Origin) string { return originText(p, s, o) }))
			value := settingText(p, setting.Value, p.width)
			if setting.Key == roles.PolicyKey {
				value = "below"
			}
			return markdown.Row(p.code(setting.Key), value, cmp.Or(strings.Join(from[:min(len(from), 4)], "; "), originText(p, s, roles.Origin{})))
		})
		p.add(append([]string{markdown.Header("Key", "Value", "Chosen by")}, rows...)...)
		p.add("A `[hidden:…]` is the fingerprint of a prompt, or of a value that may be private. The role's digest is `" + s.Definition.Digest + "`.")
	})
	if i := slices.IndexFunc(settings, func(setting roles.Setting) bool { return setting.Key == roles.PolicyKey }); i >= 0 {
		rules := settings[i].Value
		shown := markdown.Truncate(rules, 16*p.width)
		p.add("**Cedar rules:**")
		p.add(markdown.Block("", shown))
		if shown != rules {
			p.add("These are only the first of the rules, whose fingerprint is `" + roles.Fingerprint(rules) + "`.")
		}
	}
}

// settingText returns a setting's value as code. One that is cut has a fingerprint, since the difference may be in the rest.
func settingText(p *page, text string, width int) string {
	shown := markdown.Truncate(text, min(width, p.width))
	if shown != text {
		return p.code(shown) + " (fingerprint `" + roles.Fingerprint(text) + "`)"
	}
	return optionalText(p, text)
}

// optionalText is code, or nothing for an empty text.
func optionalText(p *page, text string) string {
	if text == "" {
		return ""
	}
	return p.code(text)
}
