package fakehub

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// document is finished JSON. GitHub's objects carry dozens of required fields that nothing here varies, and many
// must be present even when null, which go-github's types cannot express. So documents are joined from parts.
type document = json.RawMessage

// nothing is a JSON null.
type nothing struct{}

func (nothing) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// encode panics where marshalling fails, which no type in this package can cause.
func encode[T any](v T) document {
	doc, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return doc
}

// join makes one object of the members of several.
func join(objects ...any) document {
	doc := document("{")
	for _, object := range objects {
		encoded, finished := object.(document)
		if !finished {
			encoded = encode(object)
		}
		members := encoded[1 : len(encoded)-1]
		if len(doc) > 1 && len(members) > 0 {
			doc = append(doc, ',')
		}
		doc = append(doc, members...)
	}
	return append(doc, '}')
}

// field is an object with one member.
func field[T any](name string, value T) map[string]T { return each(value, name) }

// each is an object whose members all have the same value.
func each[T any](value T, names ...string) map[string]T {
	object := make(map[string]T, len(names))
	for _, name := range names {
		object[name] = value
	}
	return object
}

func nulls(names ...string) map[string]nothing { return each(nothing{}, names...) }

// links gives a NAME_url member below base for each of the space-separated names. Paddock follows none of them.
func links(base, names string) map[string]string {
	object := map[string]string{}
	for name := range strings.FieldsSeq(names) {
		object[name+"_url"] = base + "/" + name
	}
	return object
}

// hrefs is the _links member, made as [links] are.
func hrefs(base, names string) document {
	object := map[string]map[string]string{}
	for name := range strings.FieldsSeq(names) {
		object[name] = field("href", base+"/"+name)
	}
	return encode(field("_links", object))
}

// list renders each item. An empty list is [], never null.
func list[T any](items []T, render func(T) document) []document {
	docs := make([]document, len(items))
	for i, item := range items {
		docs[i] = render(item)
	}
	return docs
}

// orNull returns nil for the zero value, which GitHub reports as null.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

type identity struct {
	ID      int64  `json:"id"`
	NodeID  string `json:"node_id"`
	URL     string `json:"url"`
	HTMLURL string `json:"html_url"`
}

func identify(kind string, id int64, apiURL, htmlURL string) identity {
	return identity{id, nodeID(kind, id), apiURL, htmlURL}
}

func nodeID(kind string, id int64) string { return fmt.Sprintf("%s_%d", kind, id) }

type stamps struct {
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

// escape makes a name safe in a URL's path, keeping its slashes.
func escape(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }
