package hubtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
)

// reference captures the section and name of the component that a $ref points to.
var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)`)

// descriptions holds a *description for each path, since all the tests of a process can share one.
var descriptions sync.Map //nolint:gochecknoglobals // A cache of a file that does not change.

// components holds a description's reusable parts, by section and name.
type components map[string]map[string]json.RawMessage

// source is GitHub's description, split but not yet parsed.
type source struct {
	// items holds the REST paths and the webhooks.
	items      map[string]json.RawMessage
	components components
}

// split finds the description's parts by their indentation. Decoding the file instead costs seconds under the
// race detector, in every test binary.
func split(data []byte) (source, error) {
	s, top := source{components: components{}}, members(data, 1)
	s.items = members(top["paths"], 2)
	maps.Copy(s.items, members(top["x-webhooks"], 2))
	for section, parts := range members(top["components"], 2) {
		s.components[section] = members(parts, 3)
	}
	if len(s.items) == 0 {
		return s, errors.New("the description has no paths, or is not indented by two spaces")
	}
	return s, nil
}

// members returns those members of an object that are objects themselves, given how deep they are indented.
func members(object []byte, depth int) map[string]json.RawMessage {
	indent := "\n" + strings.Repeat("  ", depth)
	opening, closing := []byte(indent+`"`), []byte(indent+"}")
	found := map[string]json.RawMessage{}
	for {
		_, rest, _ := bytes.Cut(object, opening)
		name, value, ok := bytes.Cut(rest, []byte(`": `))
		if !ok {
			return found
		}
		object = value
		if bytes.HasPrefix(value, []byte("{\n")) {
			end := bytes.Index(value, closing) + len(closing)
			found[string(name)], object = value[:end], value[end:]
		}
	}
}

// description hands out the operations of GitHub's description. Loading all 11 MB would take longer than most
// packages' tests, so each operation is cut out and loaded when it is first used.
type description struct {
	source func() (source, error)

	mu     sync.Mutex
	loaded map[string]*openapi3.T
}

func sharedDescription(path string) *description {
	d := &description{loaded: map[string]*openapi3.T{}, source: sync.OnceValues(func() (s source, err error) {
		data, err := os.ReadFile(path)
		if err != nil {
			return s, err
		}
		return split(data)
	})}
	shared, _ := descriptions.LoadOrStore(path, d)
	return shared.(*description)
}

// excerptPath is the only path in an excerpt.
const excerptPath = "/"

// excerpt returns a description that holds one REST path or one webhook, and the components that it refers to.
func (d *description) excerpt(name string) (*openapi3.T, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if doc := d.loaded[name]; doc != nil {
		return doc, nil
	}
	s, err := d.source()
	if err != nil {
		return nil, err
	}
	item := s.items[name]
	if item == nil {
		return nil, fmt.Errorf("%s is not described", name)
	}
	used := components{}
	s.components.copyReferenced(item, used)
	data, err := json.Marshal(struct {
		OpenAPI    string                     `json:"openapi"`
		Paths      map[string]json.RawMessage `json:"paths"`
		Components components                 `json:"components"`
	}{"3.0.3", map[string]json.RawMessage{excerptPath: item}, used})
	if err != nil {
		return nil, err
	}
	doc, err := openapi3.NewLoader().LoadFromData(data)
	d.loaded[name] = doc
	return doc, err
}

// copyReferenced copies into used every component that part refers to, directly or not.
func (all components) copyReferenced(part json.RawMessage, used components) {
	for _, match := range reference.FindAllSubmatch(part, -1) {
		section, name := string(match[1]), string(match[2])
		if used[section] == nil {
			used[section] = map[string]json.RawMessage{}
		}
		if _, done := used[section][name]; !done {
			used[section][name] = all[section][name]
			all.copyReferenced(all[section][name], used)
		}
	}
}
