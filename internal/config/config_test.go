package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

const canary = "canary-s3cret"

func parse(text string) (*Config, error) {
	env := map[string]string{"SECRET": canary + "\n", "HOME": "/home/op", "HOST": "a.example", "YAML": "x\nworkers: 9"}
	return Parse(roles.File{Name: "/etc/paddock/paddock.yml", Data: []byte(text)}, func(name string) string { return env[name] })
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := parse(text)
	must(t, err)
	return c
}

func wantProblem(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[roles.Problems](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a problem with %q", err, want)
	}
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const everything = `version: 1
listen: :8080
public_url: https://Paddock.example.com/
data_dir: ~/data
workers: 2
ca_file: /etc/corp-ca.pem
private_hosts: artifacts.corp
github:
  url: https://ghe.example.com
  app_id: 123456
  private_key_file: app.pem
  webhook_secret: ["${SECRET}", old]
  owners: [Acme]
  bots: [renovate, "dependabot[bot]"]
credentials:
  KEY: {value: "${SECRET}", hosts: [api.example.com]}
ceiling: {hosts: ["${HOST}"], credentials: KEY}
roles:
  r: {credentials: KEY, prompt: "${SECRET}"}
`

func TestEverySettingIsRead(t *testing.T) {
	c := mustParse(t, everything)
	g := c.GitHub
	wantEqual(t, []string{":8080", "https://paddock.example.com", "2", "/etc/corp-ca.pem", "123456"},
		[]string{c.Listen, c.PublicURL, fmt.Sprint(c.Workers), c.CAFile, fmt.Sprint(g.AppID)})
	wantEqual(t, []string{"artifacts.corp"}, c.PrivateHosts)
	wantEqual(t, []Secret{canary, "old"}, g.WebhookSecrets)
	wantEqual(t, []string{"/etc/paddock/paddock.yml", "/home/op/data", "/etc/paddock/app.pem"}, c.HiddenPaths()[:3])
	wantEqual(t, []bool{true, false}, []bool{g.Serves("ACME", "other"), g.Serves("other", "other")})
	wantEqual(t, []bool{true, true, false}, []bool{g.AllowsBot("Renovate[bot]"), g.AllowsBot("dependabot"), g.AllowsBot("renovate-fork[bot]")})
	key, err := c.Credential("KEY")
	must(t, err)
	wantEqual(t, Secret(canary), key.Value)
	wantEqual(t, []string{"api.example.com"}, key.Hosts)
}

func TestDefaults(t *testing.T) {
	c := mustParse(t, "# nothing yet\n")
	wantEqual(t, []string{"127.0.0.1:3000", "/etc/paddock/paddock-data", "4", "changed"},
		[]string{c.Listen, c.DataDir, fmt.Sprint(c.Workers), string(c.GitHub.ConfigCheck)})
	wantEqual(t, []bool{true, false, false}, []bool{c.GitHub.Serves("Acme", "acme"), c.GitHub.Serves("anyone", "acme"), c.GitHub.AllowsBot("any[bot]")})
}

func TestTheAPIsAddressIsDerived(t *testing.T) {
	for keys, want := range map[string]string{
		"":                             "https://api.github.com https://api.github.com/graphql",
		"url: https://www.github.com/": "https://api.github.com https://api.github.com/graphql",
		"url: https://acme.ghe.com":    "https://api.acme.ghe.com https://api.acme.ghe.com/graphql",
		"url: https://GHE.corp:443":    "https://ghe.corp/api/v3 https://ghe.corp/api/graphql",
		"api_url: https://api.corp/":   "https://api.corp https://api.corp/graphql",
	} {
		g := mustParse(t, "github: {"+keys+"}").GitHub
		wantEqual(t, want, g.APIURL+" "+g.GraphQLURL)
	}
}

func TestVariablesExpandOnlyOutsideRoles(t *testing.T) {
	c := mustParse(t, everything)
	role, _ := c.Roles.Get("r")
	wantEqual(t, "${SECRET}", role.Prompt)
	wantEqual(t, []string{"a.example"}, c.Roles.Ceiling().Hosts)
	set, err := c.Roles.Apply(roles.File{Data: []byte(`roles: {r: {env: {A: "${SECRET}"}}}`)})
	must(t, err)
	role, _ = set.Get("r")
	wantEqual(t, "${SECRET}", role.Env["A"])
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"\nlisen: x":                                 `paddock.yml:2: lisen is an unknown key; did you mean "listen"?`,
		"version: 2":                                 "not a version that this Paddock reads",
		"listen: 3000":                               "write it like 127.0.0.1:3000",
		"workers: 1001":                              "is more than 1000",
		"data_dir: ${YAML}":                          "holds a line break",
		"ca_file: ${UNSET}":                          "needs ${UNSET}",
		"public_url: paddock.example.com":            "not a plain http or https URL",
		"github: {url: https://api.github.com}":      "not the address of GitHub's front page",
		"github: {url: https://github.com/acme}":     "not the address of GitHub's front page",
		"github: {url: http://github.com}":           "without TLS",
		"repositories: {'a/*': {id: 1}}":             "is under a pattern",
		"repositories: {a/b: {id: 1}, a/c: {id: 1}}": "is that of a/b too",
		"github: {owners: []}":                       "owners is empty",
		"github: {owners: acme/widgets}":             "not an account's name",
		"credentials: {KEY: {value: x}}":             "has no hosts",
		"credentials: {KEY: {hosts: a.example}}":     "has no value",
		`credentials: {K: {value: x, hosts: "*"}}`:   "send the real value anywhere",
		"credentials: {GH_TOKEN: {}}":                "a variable that Paddock sets",
		"roles: {r: {credentials: KEY}}":             "names a credential that is not defined (KEY)",
		"ceiling: {credentials: KEY}":                "ceiling.credentials names a credential that is not defined",
		"ceiling: {build: true}":                     "builds are off",
		`ceiling: {hosts: "${UNSET}"}`:               "needs ${UNSET}",
		"ceiling: {host: a.example}":                 `did you mean "hosts"?`,
	} {
		_, err := parse(text)
		wantProblem(t, err, want)
	}
}

func TestNoProblemRepeatsASecret(t *testing.T) {
	for _, text := range []string{
		"credentials: {KEY: %s}",
		"credentials: {KEY: {value: a,%s, hosts: a.example}}",
		"credentials:\n  KEY=%s: x",
		"github: {webhook_secret: a,%s}",
		"github:\n  webhook_secret: *%s",
		"github:\n  webhook_secret: !%s",
		"github:\n  webhook_secret: \"%s",
		"github:\n  webhook_secret: a: %s",
		"github:\n  webhook_secret:%s",
		"github: {private_key_file: -----BEGIN %s}",
		"github: {url: 'https://me:%s@ghe.corp'}",
		"database: mysql://me:%s@db",
		"workers: ${SECRET} # %s",
		"roles: {r: {credentials: %s}}",
	} {
		if _, err := parse(fmt.Sprintf(text, canary)); err == nil || strings.Contains(err.Error(), canary) {
			t.Errorf("%q: got %v, want an error without the secret", text, err)
		}
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	c := mustParse(t, everything)
	encoded, err := json.Marshal(c.Credentials)
	must(t, err)
	if shown := fmt.Sprintf("%s %+v %#v", encoded, c.GitHub, c.Credentials); strings.Contains(shown, canary) || !strings.Contains(shown, redacted) {
		t.Error(shown)
	}
}

func TestAnUnsetVariableFailsOnlyWhatNeedsIt(t *testing.T) {
	c := mustParse(t, `data_dir: ${DIR}
github: {owners: ["${OWNER}"], webhook_secret: "${HOOK}"}
credentials: {KEY: {value: "${KEY}", hosts: a.example}}`)
	_, err := c.Credential("KEY")
	wantProblem(t, err, "paddock.yml:3: credentials.KEY.value needs ${KEY}")
	wantProblem(t, c.CheckStore(), "data_dir needs ${DIR}")
	for _, want := range []string{"github.owners needs ${OWNER}", "github.webhook_secret needs ${HOOK}", "github.app_id is missing"} {
		wantProblem(t, c.CheckServe(), want)
	}
}

func TestServingNeedsAReadableKey(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "paddock.yml")
	must(t, os.WriteFile(path, []byte("github: {app_id: 1, private_key_file: app.pem, webhook_secret: x}"), 0o600))
	c, err := Load(path)
	must(t, err)
	wantProblem(t, c.CheckServe(), "github.private_key_file cannot be read")
	must(t, os.WriteFile(filepath.Join(dir, "app.pem"), nil, 0o600))
	must(t, c.CheckServe())
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	_, err := Load("/dev/zero")
	wantProblem(t, err, "larger than 256 KiB")
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add("\xff\xfea\x00:\x00")
	f.Add("github: &g {<<: *g}")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parse(text)
		problems, _ := errors.AsType[roles.Problems](err)
		if (c == nil || c.Roles == nil) && len(problems) == 0 {
			t.Fatalf("neither a result nor problems: %v", err)
		}
		for _, p := range problems {
			if p.Cause == "" || p.Suggestion == "" || strings.ContainsAny(p.String(), "\n\x1b") {
				t.Fatalf("not one line with a cause and a suggestion: %q", p)
			}
		}
	})
}

func TestImagesInOneRepositorysCeilingNeedTheEngine(t *testing.T) {
	wantEqual(t, false, mustParse(t, "repositories: {acme/app: {ceiling: {timeout: 1h}}}").UsesEngine())
	wantEqual(t, true, mustParse(t, "repositories: {acme/app: {ceiling: {images: [agent]}}}").UsesEngine())
}
