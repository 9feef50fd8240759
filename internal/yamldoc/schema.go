package yamldoc

import (
	"encoding/json"
	"strconv"
)

// anyKey stands for the keys that a file's author chooses. It is valid as any kind of name.
const anyKey = "name"

// Schema is the part of JSON Schema (draft 7) that describes what readers accept.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []json.RawMessage  `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	// Others is false, or the schema of the keys that Properties does not name.
	Others json.RawMessage `json:"additionalProperties,omitempty"`
	// Definitions are what Ref names. Only a root has them.
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// shape is what readers have asked of one place in a document.
type shape struct {
	keys          map[string]*shape
	others, items *shape

	scalar, expands, forbidden bool
	// only is the one JSON type that a scalar should have.
	only        string
	choices     []string
	description string
}

// Describe returns the schema of the documents that read accepts. It calls read with a stand-in
// that has every key, one item in each list and no valid value, and that records what it is asked for.
func Describe(read func(Value)) *Schema {
	ignore := func(int, string, string) {}
	root := &shape{}
	read(Value{node: &node{}, report: ignore, warn: ignore, shape: root})
	return root.schema()
}

// note records something about a stand-in, and does nothing to a real value.
func (v Value) note(record func(*shape)) {
	if v.shape != nil {
		record(v.shape)
	}
}

// describing returns a stand-in for a part of v, whose shape is kept at the given place.
func (v Value) describing(key string, at **shape) Value {
	if *at == nil {
		*at = &shape{}
	}
	v.Key, v.shape = key, *at
	return v
}

func (v Value) describingKeys(known []string) []Value {
	if v.shape.keys == nil {
		v.shape.keys = map[string]*shape{}
	}
	fields := make([]Value, len(known))
	for i, key := range known {
		at := v.shape.keys[key]
		fields[i] = v.describing(key, &at)
		v.shape.keys[key] = at
	}
	return fields
}

// schema admits each form in which the place was read. A place that nothing read admits anything.
func (s *shape) schema() *Schema {
	var forms []*Schema
	if s.keys != nil || s.others != nil {
		forms = append(forms, s.mapSchema())
	}
	if s.items != nil {
		item := s.items.schema()
		forms = append(forms, &Schema{Type: []string{"array", "null"}, Items: item}, item)
	}
	if s.scalar {
		forms = append(forms, s.scalarSchema())
		if s.expands && (s.only != "" || s.choices != nil) {
			forms = append(forms, &Schema{Type: []string{"string"}, Pattern: `\$\{`})
		}
	}
	schema := &Schema{AnyOf: forms}
	if len(forms) == 1 {
		schema = forms[0]
	}
	schema.Description = s.description
	return schema
}

func (s *shape) mapSchema() *Schema {
	schema := &Schema{Type: []string{"object", "null"}, Others: json.RawMessage("false")}
	if s.keys == nil {
		schema.Others, _ = json.Marshal(s.others.schema()) // A Schema always marshals.
		return schema
	}
	schema.Properties = map[string]*Schema{}
	for key, value := range s.keys {
		if !value.forbidden {
			schema.Properties[key] = value.schema()
		}
	}
	return schema
}

func (s *shape) scalarSchema() *Schema {
	switch {
	case s.only != "":
		return &Schema{Type: []string{s.only}}
	case s.choices == nil:
		return &Schema{Type: []string{"string", "number", "boolean"}}
	}
	schema := &Schema{}
	for _, choice := range s.choices {
		schema.Enum = append(schema.Enum, json.RawMessage(strconv.Quote(choice)))
		if _, err := strconv.Atoi(choice); err == nil {
			schema.Enum = append(schema.Enum, json.RawMessage(choice))
		}
	}
	return schema
}
