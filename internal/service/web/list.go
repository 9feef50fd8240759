package web

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const sessionsPerPage = 50

// reposRequest is a request about those of the viewer's repositories that have had a session.
type reposRequest struct {
	*request
	// names are the present ones, by id, and roles are all that have run there.
	names map[int64]string
	roles []string
	// refused has a sentence for each account whose repositories GitHub would not list.
	refused []string
}

func newReposRequest(req *request) (*reposRequest, error) {
	readable, refused, err := req.asViewer().Repos(req.ctx())
	if err != nil {
		return nil, gitHubFailed(err)
	}
	all := map[int64]string{}
	for _, access := range readable {
		all[access.Repo.ID] = access.Repo.FullName()
	}
	repos := &reposRequest{request: req, names: map[int64]string{}, refused: refused}
	run, err := req.store.Sessions.RolesRun(req.ctx())
	for _, r := range run {
		if name, ok := all[r.RepoID]; ok {
			repos.names[r.RepoID], repos.roles = name, append(repos.roles, r.Role)
		}
	}
	repos.roles = slices.Compact(slices.Sorted(slices.Values(repos.roles)))
	return repos, err
}

// chosen returns the ids of the repository that the request names, or else of all.
func (req *reposRequest) chosen() (ids []int64) {
	wanted := req.param("repo")
	for id, name := range req.names {
		if wanted == "" || strings.EqualFold(name, wanted) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (req *reposRequest) repoChoice() choice {
	return req.choice("repo", "Repository", slices.Sorted(maps.Values(req.names)))
}

type listPage struct {
	Choices []choice
	Number  string
	// Mistake says what is wrong with the filter.
	Mistake  string
	Refused  []string
	Filtered bool
	Sessions []record.Session
	// Newest and Older are the queries of the first page and of the next, if this one is not those.
	Newest, Older string
}

// choice is one of a page's filters.
type choice struct {
	Name, Label, Chosen string
	Options             []string
}

func list(req *reposRequest) (err error) {
	page := listPage{Number: req.param("number"), Filtered: req.http.URL.RawQuery != "", Refused: req.refused, Choices: []choice{
		req.repoChoice(),
		req.choice("role", "Role", req.roles),
		req.choice("mode", "Mode", words(sandbox.Modes()...)),
		req.choice("state", "State", words(record.Queued, record.Running, record.Publishing, record.Finished)),
		req.choice("outcome", "Outcome", words(roles.PROpened, roles.PRUpdated, roles.Approved, roles.ChangesRequested,
			roles.Done, roles.NeedsHuman, roles.Failed, roles.TimedOut, roles.Cancelled)),
	}}
	word := func(name string) string { return strings.ToLower(req.param(name)) }
	filter := store.Filter{
		Repos: req.chosen(), Role: word("role"), Mode: sandbox.Mode(word("mode")), Before: req.param("before"),
		State: record.State(word("state")), Outcome: roles.Outcome(word("outcome")),
	}
	if filter.Number = issueNumber(page.Number); filter.Number == 0 && page.Number != "" {
		page.Mistake = "That is not the number of an issue or a pull request. They start at 1; write one like 42 or #42, or paste its address."
		render(req.request, http.StatusBadRequest, "list.html", frame[listPage]{Title: "Sessions", Page: page})
		return nil
	}
	if page.Sessions, err = req.store.Sessions.Search(req.ctx(), filter, sessionsPerPage+1); err != nil {
		return err
	}
	query := req.http.URL.Query()
	if query.Del("before"); filter.Before != "" {
		page.Newest = "?" + query.Encode()
	}
	if len(page.Sessions) > sessionsPerPage {
		page.Sessions = page.Sessions[:sessionsPerPage]
		query.Set("before", page.Sessions[sessionsPerPage-1].ID)
		page.Older = "?" + query.Encode()
	}
	for i := range page.Sessions {
		repo := &page.Sessions[i].Repo
		repo.Owner, repo.Name, _ = strings.Cut(req.names[repo.ID], "/")
	}
	render(req.request, http.StatusOK, "list.html", frame[listPage]{Title: "Sessions", Page: page})
	return nil
}

var issueReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:[\w./-]*#)?\s*|\S+/(?:issues|pull)/)(\d{1,9})(?:[/?#]\S*)?$`)
})

// issueNumber reads "42", "#42", "acme/app#42" or an address, and returns zero for anything else.
func issueNumber(text string) (n int) {
	if match := issueReference().FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1]) // Nine digits always parse.
	}
	return n
}

// choice keeps what was asked for among the options, so that the form shows why nothing matched.
func (req *request) choice(name, label string, options []string) choice {
	c := choice{Name: name, Label: label, Chosen: req.param(name), Options: options}
	if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, c.Chosen) }); i >= 0 {
		c.Chosen = options[i]
	} else if c.Chosen != "" {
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
