package guard

import (
	"encoding/json"
	"regexp"
	"strings"
)

// maxInputDepth is that of a review's list of remarks, and the objects in it.
const maxInputDepth = 2

// marker is how Paddock recognises its own comments, which have the same author as a session's.
var marker = regexp.MustCompile(`(?i)<!--\s*paddock`)

// Hygiene rewrites an agent's words as Paddock's own tools do, so that they load no image, mention
// nobody and link to no stranger's host.
type Hygiene interface {
	Title(text string) string
	// Comment is for comments, reviews and their remarks, and Description for a pull request's body.
	Comment(text string) string
	Description(text string) string
}

func (g *Guard) checkText(given fields) error {
	for text := range given.texts() {
		if marker.MatchString(text) {
			return deny(ruleText, `the text imitates Paddock's own marker; leave out "<!-- paddock"`)
		}
		if err := g.checkSecrets(text); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) checkSecrets(text string) error {
	if found, _ := g.cfg.Secrets.Scan(strings.NewReader(text)); found {
		return deny(ruleText, "the text contains a real secret; leave it out")
	}
	return nil
}

// cleanText returns a write's fields as they are to be sent.
func (g *Guard) cleanText(w write) (json.RawMessage, error) {
	hygiene := g.cfg.Hygiene
	if hygiene == nil {
		return nil, deny(ruleText, "only a session's agent can post text")
	}
	if err := g.checkText(w.fields); err != nil {
		return nil, err
	}
	clean := rewriter{"title": hygiene.Title, "body": hygiene.Description}
	if w.scope == conversation {
		clean["body"] = hygiene.Comment
	}
	cleaned, err := clean.object(w.fields, 0)
	if err != nil {
		return nil, err
	}
	// Rewriting drops what cannot be seen, and so may join the parts of a secret.
	return cleaned, g.checkSecrets(string(cleaned))
}

// rewriter has a function for each member that GitHub renders, at whatever depth.
type rewriter map[string]func(string) string

// object leaves out the members that are null, as a GraphQL variable is that was not given.
func (r rewriter) object(given fields, depth int) (_ json.RawMessage, err error) {
	cleaned := fields{}
	for name, value := range given {
		switch rewrite := r[name]; {
		case string(value) == "null":
			continue
		case rewrite == nil:
			cleaned[name], err = r.value(value, depth+1)
		case value[0] == '"':
			cleaned[name], err = json.Marshal(rewrite(given.text(name)))
		default:
			err = deny(ruleUnreadable, "%s must be a string", name)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(cleaned)
}

func (r rewriter) value(value json.RawMessage, depth int) (_ json.RawMessage, err error) {
	switch {
	case value[0] != '{' && value[0] != '[':
		return value, nil
	case depth > maxInputDepth:
		return nil, deny(ruleUnreadable, "the input nests deeper than any that GitHub takes")
	case value[0] == '{':
		members, err := parseFields(value)
		if err != nil {
			return nil, deny(ruleUnreadable, "%v", err)
		}
		return r.object(members, depth)
	}
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return nil, err
	}
	for i, item := range items {
		if items[i], err = r.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}
