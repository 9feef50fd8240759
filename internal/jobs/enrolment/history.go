package enrolment

import (
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/store"
)

// history is what is known about a repository and the name that it goes by.
type history struct {
	// own is that name, which is pending if it is new.
	own store.RepoName
	// others are the repository's other names, but for former ones.
	others []store.RepoName
	// inherited says that another repository has had the name.
	inherited bool
}

func newHistory(fresh store.RepoName, stored []store.RepoName) history {
	h := history{own: fresh}
	for _, name := range stored {
		switch {
		case name.RepoID != fresh.RepoID:
			h.inherited = h.inherited || name.State != store.NamePending
		case name.State == store.NameFormer:
		case name.Name == fresh.Name:
			h.own = name
		default:
			h.others = append(h.others, name)
		}
	}
	return h
}

// ambiguous reports whether the repository may have another name by now. Events come late and out of order.
func (h history) ambiguous() bool { return len(h.others) > 0 }

// accepted returns the other names whose rules bind the repository.
func (h history) accepted() (names []string) {
	for _, other := range h.others {
		if other.State == store.NameAccepted {
			names = append(names, other.Name)
		}
	}
	return names
}

// whyHeld says why the repository cannot be served under its name until the operator acts, or returns "".
func (h history) whyHeld(cfg *config.Config) string {
	name, id := h.own.Name, h.own.RepoID
	remedy := fmt.Sprintf("to serve it under the rules for its present name, the operator gives %s the key \"id: %d\" under repositories", name, id)
	pinned, formers := cfg.PinnedID(name), h.accepted()
	// A file that has dropped the former name for the new one, since the rename, has followed it.
	listedSince := cfg.Lists(name) && !h.own.Listed
	formers = slices.DeleteFunc(formers, func(former string) bool { return cfg.SameRules(former, name) || listedSince && !cfg.Lists(former) })
	if former := cfg.PinnedName(id); former != "" {
		formers = append(formers, former)
	}
	switch {
	case pinned == id:
		return ""
	case pinned != 0, h.inherited && h.own.State == store.NamePending && h.own.Listed && cfg.Lists(name):
		return "the operator's settings for " + name + " were written for another repository of that name; " + remedy
	case len(formers) > 0:
		return "this repository was " + formers[0] + ", for which the operator has other rules or credentials; " + remedy
	}
	return ""
}
