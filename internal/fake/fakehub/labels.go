package fakehub

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxLabelChars            = 50
	maxLabelDescriptionChars = 100
	defaultLabelColor        = "ededed"
)

var labelColor = regexp.MustCompile(`^[[:xdigit:]]{6}$`)

// Label is one of a repository's labels.
type Label struct {
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	Color       string `json:"color"`
	Description string `json:"description"`
}

// Labels returns the repository's labels in order of name.
func (r *Repo) Labels() []Label {
	defer r.hub.view()()
	return r.sortedLabels()
}

func (r *Repo) sortedLabels() []Label {
	return slices.SortedFunc(maps.Values(r.labels), func(a, b Label) int { return cmp.Compare(a.Name, b.Name) })
}

// label returns the repository's label of that name, whatever its case, making it at first mention.
func (r *Repo) label(name string) Label {
	key := strings.ToLower(name)
	if _, ok := r.labels[key]; !ok {
		r.labels[key] = Label{ID: r.hub.nextID(), Name: name, Color: defaultLabelColor}
	}
	return r.labels[key]
}

func badLabelName(name string) bool {
	return strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxLabelChars
}

func invalidLabel(name, code string) error {
	return invalid(problem{Resource: "Label", Field: name, Code: code})
}

func (s *subject) labelIndex(name string) int {
	return slices.IndexFunc(s.Labels, func(have string) bool { return strings.EqualFold(have, name) })
}

func (s *subject) addLabel(login, name string) error {
	if badLabelName(name) {
		return invalidLabel("name", "invalid")
	}
	if s.labelIndex(name) < 0 {
		s.delayChange(login, s.repo.hub.lag.Labels)
		s.Labels = append(s.Labels, s.repo.label(name).Name)
		s.emit("labeled", login, field("label", s.repo.labelJSON(name)))
	}
	return nil
}

func (s *subject) removeLabel(login, name string) error {
	i := s.labelIndex(name)
	if i < 0 {
		return refuse(http.StatusNotFound, "Label does not exist")
	}
	s.delayChange(login, s.repo.hub.lag.Withdrawals)
	s.Labels = slices.Delete(s.Labels, i, i+1)
	s.emit("unlabeled", login, field("label", s.repo.labelJSON(name)))
	return nil
}

func (h *Hub) listLabels(c *call) (document, error) {
	return encode(list(page(c, c.subject.Labels), c.repo.labelJSON)), nil
}

func (h *Hub) addLabels(c *call) (document, error) {
	var req struct {
		Labels []string `json:"labels"`
	}
	if json.Unmarshal(c.body, &req.Labels) != nil { // the body may also be the bare list
		if err := c.decode(&req); err != nil {
			return nil, err
		}
	}
	for _, name := range req.Labels {
		if err := c.subject.addLabel(BotLogin, name); err != nil {
			return nil, err
		}
	}
	return h.listLabels(c)
}

func (h *Hub) removeLabel(c *call) (document, error) {
	if err := c.subject.removeLabel(BotLogin, c.vars["name"]); err != nil {
		return nil, err
	}
	return h.listLabels(c)
}

func (h *Hub) listRepoLabels(c *call) (document, error) {
	return encode(list(page(c, c.repo.sortedLabels()), func(l Label) document { return c.repo.labelJSON(l.Name) })), nil
}

func (h *Hub) createRepoLabel(c *call) (document, error) {
	l := Label{Color: defaultLabelColor}
	if err := c.decode(&l); err != nil {
		return nil, err
	}
	key := strings.ToLower(l.Name)
	switch _, exists := c.repo.labels[key]; {
	case badLabelName(l.Name):
		return nil, invalidLabel("name", "invalid")
	case exists:
		return nil, invalidLabel("name", "already_exists")
	case !labelColor.MatchString(l.Color):
		return nil, invalidLabel("color", "invalid")
	case utf8.RuneCountInString(l.Description) > maxLabelDescriptionChars:
		return nil, tooLong("Label", "description", maxLabelDescriptionChars)
	}
	l.ID = h.nextID()
	c.repo.labels[key] = l
	return c.repo.labelJSON(l.Name), nil
}

func (r *Repo) labelJSON(name string) document {
	l := r.label(name)
	return join(l, field("node_id", nodeID("LA", l.ID)), field("url", r.apiURL("/labels/%s", escape(l.Name))),
		field("default", false), nulls("archived_at", "archived_by"))
}
