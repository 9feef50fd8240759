// Package ci works out what a branch's code would meet in its repository's CI: secrets, tokens that
// can write or prove identity, and runners that are not GitHub's. It does no I/O of its own.
//
// It follows the events that Paddock causes to the workflows that they start, the jobs that may run, and
// those of the jobs that may get hold of the branch's code. What it cannot tell counts as an [Exposure].
package ci

import (
	"cmp"
	"slices"
	"strings"
)

// Tree is the files of one commit. Its paths have no leading slash, and the top directory is ".".
type Tree interface {
	// List returns the names in a directory, and none if there is no such directory.
	List(dir string) ([]string, error)
	// Read returns a file. The error is [io/fs.ErrNotExist] if there is none, and [io/fs.ErrInvalid] if it
	// is a link or is too large. Any other error ends the reading.
	Read(path string) ([]byte, error)
}

// Access is what a workflow's token may do if the workflow does not say.
type Access int

// The settings of a repository's default token.
const (
	UnknownAccess Access = iota
	ReadAccess
	WriteAccess
)

// Push is a push to a branch, and what is known of its repository.
type Push struct {
	// Repo is "owner/name".
	Repo string
	// Branch gets the push, and Base is that of its pull request, or empty if it may be any.
	Branch, Base, DefaultBranch string
	// Actor is the login that pushes, and Author that of the pull request. Either may be empty.
	Actor, Author string
	// HeadFiles are as the push leaves them. BaseFiles and DefaultFiles are the tips of those branches.
	HeadFiles, BaseFiles, DefaultFiles Tree
	// EditsWorkflows says that the agent may have written the branch's workflows.
	EditsWorkflows bool
	// NoHostedRunners says that every runner is self-hosted, as on an Enterprise Server.
	NoHostedRunners bool

	// Each function is called only if its answer matters, and may be nil if there is none.

	// Changed returns the paths that the push or its pull request changes, if they are known.
	Changed func() (paths []string, known bool, err error)
	// DefaultToken returns the repository's setting.
	DefaultToken func() (Access, error)
	// Remote returns the files of the repository "owner/name" at a ref.
	Remote func(repo, ref string) Tree
}

// Kind is a sort of [Exposure].
type Kind string

// The kinds.
const (
	Secret Kind = "secret"
	Token  Kind = "token"
	Runner Kind = "runner"
	// Unreadable is a workflow that cannot be read or reached.
	Unreadable Kind = "unreadable"
	// OtherService is the configuration of a CI service other than GitHub Actions.
	OtherService Kind = "service"
)

// Exposure is something that the branch's code would meet. Its JSON form is stored, so it only grows.
type Exposure struct {
	Kind Kind `json:"kind"`
	// Name is what a role's accept_ci lists to accept it.
	Name string `json:"name"`
	// What is a phrase for people, such as "a secret".
	What string `json:"what"`
	// File is the workflow or the other service's file, and Job the first job there that has the exposure.
	File string `json:"file"`
	Job  string `json:"job,omitempty"`
	// Event starts the job, and Route says how the branch's code gets there, unless the event brings it.
	Event    string `json:"event,omitempty"`
	Route    string `json:"route,omitempty"`
	Accepted bool   `json:"accepted,omitempty"`
}

// String describes the exposure in one line of plain text.
func (e Exposure) String() string {
	line := e.Name + ", " + e.What
	if e.Job != "" {
		line += ", in the job " + e.Job + " of " + e.File + " on " + e.Event
	}
	if e.Route != "" {
		line += ", which " + e.Route
	}
	return line
}

// Exposures is all that a branch would meet, with what is not accepted first.
type Exposures []Exposure

// maxExposures bounds what is stored and shown.
const maxExposures = 200

// Read returns what the push would expose, and marks what the accepted names cover.
func Read(push Push, accepted []string) (Exposures, error) {
	r := newReader(push)
	r.readOtherServices()
	r.readWorkflows()
	if r.err != nil {
		return nil, r.err
	}
	var waiting, rest Exposures
	slices.SortStableFunc(r.found, func(a, b Exposure) int { return cmp.Compare(a.File, b.File) })
	for _, e := range r.found {
		if e.Accepted = slices.ContainsFunc(accepted, e.coveredBy); e.Accepted {
			rest = append(rest, e)
		} else {
			waiting = append(waiting, e)
		}
	}
	all := slices.Concat(waiting, rest)
	return all[:min(len(all), maxExposures)], nil
}

func (e Exposure) coveredBy(name string) bool {
	switch {
	case strings.EqualFold(name, e.Name):
		return true
	case e.Kind == Secret:
		return strings.EqualFold(name, allSecrets) || strings.EqualFold(name, "secrets."+e.Name)
	default:
		return e.Kind == OtherService && strings.HasPrefix(e.Name, strings.TrimSuffix(name, "/")+"/")
	}
}

// Unaccepted returns the exposures that need a person's approval.
func (all Exposures) Unaccepted() Exposures {
	return slices.DeleteFunc(slices.Clone(all), func(e Exposure) bool { return e.Accepted })
}

// Names returns each name once.
func (all Exposures) Names() []string {
	var names []string
	for _, e := range all {
		if !slices.Contains(names, e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}
