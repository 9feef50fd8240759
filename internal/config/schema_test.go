package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

var update = flag.Bool("update", false, "rewrite the schemas in manifests/schema") //nolint:gochecknoglobals // A test flag.

const (
	operatorSchema   = "operator.json"
	repositorySchema = "repository.json"
)

// schemas describes both kinds of file with the readers that parse them.
func schemas(t *testing.T) map[string][]byte {
	t.Helper()
	operator := yamldoc.Describe(newReader("", "", anyVariable).readSettings)
	var layers, repository yamldoc.Schema
	trusted, untrusted := roles.Schemas()
	must(t, json.Unmarshal(trusted, &layers))
	must(t, json.Unmarshal(untrusted, &repository))
	// Each package reads some of the keys of a rule for repositories.
	var rule, roleKeys yamldoc.Schema
	rules := layers.Properties["repositories"]
	must(t, json.Unmarshal(operator.Properties["repositories"].Others, &rule))
	must(t, json.Unmarshal(rules.Others, &roleKeys))
	maps.Copy(rule.Properties, roleKeys.Properties)
	merged, err := json.Marshal(rule)
	must(t, err)
	rules.Others = merged
	maps.Copy(operator.Properties, layers.Properties)
	operator.Title, repository.Title = "Paddock: the operator's file", "Paddock: .github/paddock.yml"

	files := map[string][]byte{}
	for name, schema := range map[string]*yamldoc.Schema{operatorSchema: operator, repositorySchema: &repository} {
		schema.Dialect = "http://json-schema.org/draft-07/schema#"
		schema.Definitions = map[string]*yamldoc.Schema{}
		definitions(schema.Definitions).factor(t, "", schema)
		data, err := json.MarshalIndent(schema, "", "  ")
		must(t, err)
		files[name] = append(data, '\n')
	}
	return files
}

// definitions hold each map with fixed keys once, in however many places it is allowed.
type definitions map[string]*yamldoc.Schema

// factor replaces such maps with references. The key is the last fixed one on the way to the schema.
func (d definitions) factor(t *testing.T, key string, schema *yamldoc.Schema) *yamldoc.Schema {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		schema.Properties[name] = d.factor(t, name, schema.Properties[name])
	}
	for i, form := range schema.AnyOf {
		schema.AnyOf[i] = d.factor(t, key, form)
	}
	if schema.Items != nil {
		schema.Items = d.factor(t, key, schema.Items)
	}
	if others := new(yamldoc.Schema); json.Unmarshal(schema.Others, others) == nil {
		var err error
		schema.Others, err = json.Marshal(d.factor(t, key, others))
		must(t, err)
	}
	if key == "" || schema.Properties == nil {
		return schema
	}
	name := key
	for n := 2; d[name] != nil && !reflect.DeepEqual(d[name], schema); n++ {
		name = key + strconv.Itoa(n)
	}
	d[name] = schema
	return &yamldoc.Schema{Ref: "#/definitions/" + name}
}

func anyVariable(string) string { return "1" }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSchemasAreCurrent(t *testing.T) {
	for name, want := range schemas(t) {
		path := filepath.Join("../../manifests/schema", name)
		if *update {
			must(t, os.WriteFile(path, want, 0o644))
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("manifests/schema/%s is stale; run: go test ./internal/config -run Schemas -update", name)
		}
	}
}

// validator returns a function that checks YAML against one of the schemas, as an editor would.
func validator(t *testing.T, name string) func(text string) error {
	t.Helper()
	var document jsonschema.Schema
	must(t, json.Unmarshal(schemas(t)[name], &document))
	schema, err := document.Resolve(nil)
	must(t, err)
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		return schema.Validate(value)
	}
}

func TestSchemasFlagMistakes(t *testing.T) {
	operator, repository := validator(t, operatorSchema), validator(t, repositorySchema)
	role := func(keys string) string { return "roles: {r: {" + keys + "}}" }
	for _, test := range []struct {
		validate          func(string) error
		good, bad, reason string
	}{
		{operator, "version: 1", "version: 2", "/properties/version"},
		{operator, "workers: ${N}", "workers: many", "/properties/workers"},
		{operator, "github: {app_id: 1}", "github: {appid: 1}", `additional properties ["appid"]`},
		{operator, "credentials: {A: {value: x, hosts: a.example}}", "credentials: {A: {host: a.example}}", `additional properties ["host"]`},
		{operator, "ceiling: {modes: [claude]}", "ceiling: {modes: [cluade]}", "/ceiling/properties/modes"},
		{operator, role("sandbox: {network: {direct: true}}"), role("sandbox: {network: {direct: 3}}"), `want one of "boolean"`},
		{repository, "roles:", "ceiling: {}", `additional properties ["ceiling"]`},
		{repository, role("sandbox: {network: {deny: a.example}}"), role("sandbox: {network: {direct: true}}"), `additional properties ["direct"]`},
		{repository, role("triggers: {label: a}"), role("triggers: [{event: push}]"), "/properties/event"},
		{repository, role("permissions: {issues: none}"), role("permissions: {contents: none}"), "/permissions/properties/contents"},
		{repository, role("env: {CI: true}"), role("env: {CI: [a]}"), "/properties/env/additionalProperties"},
	} {
		if err := test.validate(test.good); err != nil {
			t.Errorf("%s: %v", test.good, err)
		}
		if err := test.validate(test.bad); err == nil || !strings.Contains(err.Error(), test.reason) {
			t.Errorf("%s: got %v, want %q", test.bad, err, test.reason)
		}
	}
}
