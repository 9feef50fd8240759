package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const sessionsPerPage = 50

type listPage struct {
	Choices  []choice
	Number   string
	Filtered bool
	Sessions []record.Session
	// Older is the query of the next page, if there is one.
	Older string
}

// choice is one of the list's filters.
type choice struct {
	Name, Label, Chosen string
	Options             []string
}

// list shows the sessions of the repositories that the viewer has been given access to.
func (req *request) list() error {
	names, roleNames, err := req.visible()
	if err != nil {
		return err
	}
	page := listPage{Number: req.param("number"), Filtered: req.http.URL.RawQuery != "", Choices: []choice{
		req.choice("repo", "Repository", slices.Sorted(maps.Values(names))),
		req.choice("role", "Role", roleNames),
		req.choice("mode", "Mode", words(sandbox.Modes()...)),
		req.choice("state", "State", words(record.Queued, record.Running, record.Publishing, record.Finished)),
		req.choice("outcome", "Outcome", words(roles.PROpened, roles.PRUpdated, roles.Approved, roles.ChangesRequested,
			roles.Done, roles.NeedsHuman, roles.Failed, roles.TimedOut, roles.Cancelled)),
	}}
	filter, err := req.filter(names)
	if err != nil {
		return err
	}
	if page.Sessions, err = req.store.Sessions.Search(req.ctx(), filter, sessionsPerPage+1); err != nil {
		return err
	}
	if len(page.Sessions) > sessionsPerPage {
		page.Sessions = page.Sessions[:sessionsPerPage]
		query := req.http.URL.Query()
		query.Set("before", page.Sessions[sessionsPerPage-1].ID)
		page.Older = "?" + query.Encode()
	}
	for i := range page.Sessions {
		repo := &page.Sessions[i].Repo
		repo.Owner, repo.Name, _ = strings.Cut(names[repo.ID], "/")
	}
	render(req, http.StatusOK, "list.html", frame[listPage]{Title: "Sessions", Page: page})
	return nil
}

// visible returns, of the viewer's repositories that have had a session, the present names and the roles.
func (req *request) visible() (names map[int64]string, roleNames []string, err error) {
	readable, err := req.asViewer().Repos(req.ctx())
	if err != nil {
		return nil, nil, gitHubFailed(err)
	}
	all := map[int64]string{}
	for _, access := range readable {
		all[access.Repo.ID] = access.Repo.FullName()
	}
	run, err := req.store.Sessions.RolesRun(req.ctx())
	names = map[int64]string{}
	for _, r := range run {
		if name, ok := all[r.RepoID]; ok {
			names[r.RepoID], roleNames = name, append(roleNames, r.Role)
		}
	}
	slices.Sort(roleNames)
	return names, slices.Compact(roleNames), err
}

func (req *request) filter(names map[int64]string) (store.Filter, error) {
	filter := store.Filter{
		Role: req.param("role"), Mode: sandbox.Mode(req.param("mode")), Before: req.param("before"),
		State: record.State(req.param("state")), Outcome: roles.Outcome(req.param("outcome")),
	}
	wanted := req.param("repo")
	for id, name := range names {
		if wanted == "" || strings.EqualFold(name, wanted) {
			filter.Repos = append(filter.Repos, id)
		}
	}
	if text := strings.TrimPrefix(req.param("number"), "#"); text != "" {
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || number < 1 {
			return filter, &problem{http.StatusBadRequest, "That is not the number of an issue", "Write it like 42 or #42."}
		}
		filter.Number = int(number)
	}
	return filter, nil
}

// choice keeps what was asked for among the options, so that the form shows why nothing matched.
func (req *request) choice(name, label string, options []string) choice {
	c := choice{Name: name, Label: label, Chosen: req.param(name), Options: options}
	if c.Chosen != "" && !slices.Contains(options, c.Chosen) {
		c.Options = append(c.Options, c.Chosen)
	}
	return c
}

func words[T ~string](values ...T) []string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = string(value)
	}
	return all
}
