package roles_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

func TestCeilingOnToolsServersAndSkills(t *testing.T) {
	t.Parallel()
	const (
		servers = `mcp: true, hosts: ["mcp.example.com:443"]`
		skills  = `skills: ["https://github.com/acme/*", "https://github.com/them/craft@v1#skills"]`
	)
	for _, tc := range []struct{ ceiling, keys, problem string }{
		{"", "tools: [issue_view, notes_write, done]", ""},
		{"", "tools: [comment]", "ceiling.tools"},
		{"tools: [comment]", "tools: [comment]", ""},
		{"tools: [comment]", "tools: [comment, mail_send]", `"mail_send"`},

		{"", "mcp: {docs: {command: [docs]}}", "ceiling.mcp"},
		{"hosts: [mcp.example.com]", "mcp: {docs: {url: https://mcp.example.com/mcp}}", "ceiling.mcp"},
		{servers, "mcp: {docs: {command: [docs]}, web: {url: https://mcp.example.com/mcp}}", ""},
		{servers, "mcp: {docs: {url: https://other.example.com/mcp}}", "ceiling.hosts"},
		{servers, `mcp: {docs: {url: "https://mcp.example.com:8443/mcp"}}`, "ceiling.hosts"},
		{servers, "mcp: {docs: {command: [/opt/private/docs]}}", "outside the workspace"},

		{"", "skills: [https://github.com/acme/craft]", "ceiling.skills"},
		{skills, `skills: ["https://github.com/acme/craft.git@main#any", "https://github.com/them/craft@v1#skills/tidy"]`, ""},
		{skills, "skills: [https://github.com/acme-rival/craft]", "ceiling.skills"},
		{skills, "skills: [https://github.com/acme/craft/deeper]", "ceiling.skills"},
		{skills, "skills: [https://github.com/acme/..]", "is not URL[@ref][#dir]"},
		{skills, `skills: ["https://github.com/them/craft@v2#skills"]`, "ceiling.skills"},
		{skills, `skills: ["https://github.com/them/craft@v1#skills-old"]`, "ceiling.skills"},
		{skills, `skills: ["https://github.com/them/craft@v1#skills/../other"]`, "ceiling.skills"},
		{skills, `skills: ["file:///srv/craft"]`, "ceiling.skills"},
	} {
		t.Run(tc.keys, func(t *testing.T) {
			_, err := resolve("ceiling: {"+tc.ceiling+"}", one(tc.keys))
			if tc.problem != "" {
				wantProblem(t, err, tc.problem)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMistakesInToolsServersAndSkills(t *testing.T) {
	t.Parallel()
	for keys, problem := range map[string]string{
		"tools: [isue_view]":                                                        "issue_view",
		"mcp: {paddock: {command: [x]}}":                                            "not a name that a server can have",
		`mcp: {"a.b": {command: [x]}}`:                                              "not a name that a server can have",
		"mcp: {docs: {}}":                                                           "exactly one of command and url",
		"mcp: {docs: {command: [x], url: https://a.example}}":                       "exactly one of command and url",
		`mcp: {docs: {url: "https://me:hunter2@a.example"}}`:                        "without a password",
		"mcp: {docs: {url: http://a.example, headers: {A: b}}}":                     "no https URL",
		`mcp: {docs: {url: https://a.example, headers: {"A B": c}}}`:                "not an HTTP header",
		`mcp: {docs: {url: https://a.example, headers: {A: "Bearer ${DOCS_KEY}"}}}`: "not one of the role's credentials",
		`skills: ["https://me:hunter2@a.example/craft"]`:                            "with no password",
		`skills: ["git@github.com:acme/craft"]`:                                     "is not URL[@ref][#dir]",
		`skills: ["https://a.example/craft@--upload-pack"]`:                         "is not URL[@ref][#dir]",
		`skills: ["https://a.example/craft#../up"]`:                                 "is not URL[@ref][#dir]",
		`skills: ["https://a.example/*"]`:                                           "wildcards belong in ceiling.skills",
	} {
		t.Run(keys, func(t *testing.T) {
			_, err := resolve(one(keys))
			wantProblem(t, err, problem)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the problem repeats a password: %v", err)
			}
		})
	}
}

func TestServersMergeByNameAndARepositoryCannotRedirectOne(t *testing.T) {
	t.Parallel()
	operator := one(`mcp: {docs: {url: https://a.example/mcp}, local: {command: [local]}}, skills: ["https://a.example/craft/@release/1#a/b/"]`)
	role := mustGet(t, mustResolve(t, operator, one("mcp: {docs: {url: https://a.example/mcp, timeout: 2m}}")), "r")
	want := map[string]roles.MCPServer{"docs": {URL: "https://a.example/mcp", Timeout: 2 * time.Minute}, "local": {Command: []string{"local"}}}
	if diff := cmp.Diff(want, role.MCP) + cmp.Diff([]roles.Skill{{URL: "https://a.example/craft", Ref: "release/1", Dir: "a/b"}}, role.Skills); diff != "" {
		t.Error(diff)
	}
	_, err := resolve(operator, one("mcp: {docs: {url: https://b.example/mcp}}"))
	wantProblem(t, err, "ceiling.mcp")
}
