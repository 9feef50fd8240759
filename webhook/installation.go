package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var fullName = regexp.MustCompile(`^[\w.-]{1,100}/[\w.-]{1,100}$`)

// briefRepo is all that an installation's events say of a repository.
type briefRepo struct {
	ID       int64  `json:"id"`
	FullName string `json:"full_name"`
}

// move is what a rename or a transfer has changed.
type move struct {
	Repository struct {
		Name struct {
			From string `json:"from"`
		} `json:"name"`
	} `json:"repository"`
	Owner struct {
		From struct {
			User         account `json:"user"`
			Organization account `json:"organization"`
		} `json:"from"`
	} `json:"owner"`
}

// formerName returns "" if the delivery does not give a valid one.
func (m move) formerName(now Repo) string {
	from := m.Owner.From
	name := cmp.Or(from.Organization.Login, from.User.Login, now.Owner) + "/" + cmp.Or(m.Repository.Name.From, now.Name)
	if name == now.FullName() || !fullName.MatchString(name) {
		return ""
	}
	return name
}

// reduceInstallation turns an event about which repositories the App has into an Event.
func reduceInstallation(name string, body []byte) (Event, error) {
	var p struct {
		Action       string `json:"action"`
		Installation struct {
			ID int64 `json:"id"`
		} `json:"installation"`
		Sender       account         `json:"sender"`
		Repository   briefRepo       `json:"repository"`
		Changes      move            `json:"changes"`
		Repositories list[briefRepo] `json:"repositories"`
		Added        list[briefRepo] `json:"repositories_added"`
		Removed      list[briefRepo] `json:"repositories_removed"`
	}
	if err := json.Unmarshal(body, &p); err != nil {
		return Event{}, fmt.Errorf("the body is not the JSON of a %s event: %w", name, err)
	}
	event := Event{
		Kind: Kind(name + "." + p.Action), Installation: p.Installation.ID,
		Sender: Account{Login: p.Sender.Login, Bot: p.Sender.Type == "Bot"},
	}
	var repos []briefRepo
	switch event.Kind {
	case Uninstalled, Suspended:
	case Installed, ReposAdded:
		repos = slices.Concat(p.Repositories, p.Added)
	case ReposRemoved:
		repos = p.Removed
	case RepoRenamed, RepoTransferred, RepoDeleted:
		repos = []briefRepo{p.Repository}
	default:
		return Event{}, errUnwanted
	}
	if event.Installation == 0 {
		return Event{}, errUnwanted
	}
	for _, repo := range repos {
		owner, name, _ := strings.Cut(repo.FullName, "/")
		if repo.ID == 0 || !fullName.MatchString(repo.FullName) {
			return Event{}, fmt.Errorf("the %s event has a repository without an id or a valid name", event.Kind)
		}
		event.Repos = append(event.Repos, Repo{ID: repo.ID, Owner: owner, Name: name})
	}
	if event.Kind == RepoRenamed || event.Kind == RepoTransferred {
		event.FormerName = p.Changes.formerName(event.Repos[0])
	}
	return event, nil
}
