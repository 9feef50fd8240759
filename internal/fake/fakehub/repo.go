package fakehub

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// DefaultBranch is the default branch that every repository starts with.
const DefaultBranch = "main"

// Repo is a repository on a hub.
type Repo struct {
	hub      *Hub
	id       int64
	dir      string
	created  time.Time
	parent   *Repo                  // nil unless this is a fork
	fullName atomic.Pointer[string] // for callers that do not hold the hub's lock
	fetches  atomic.Int64

	owner              *account
	name               string
	formerNames        []string
	installation       *installation // nil until the App is installed
	pushed             time.Time
	public, drafts     bool
	members            map[*account]Level
	protected          []string
	signedBranches     []string
	rulesets           []*ruleset
	archived, noIssues bool
	defaultBranch      string
	renamedBranches    map[string]string
	unseenPushes       map[string]*int // what is left of each branch's lag
	privateMembers     []*account
	workflowAccess     Level
	rejectPushes       string
	topics             []string
	lfsDownloads       int
	subjects           []*subject
	labels             map[string]Label // by lowercase name
	checks             []*Check
	statuses           []status
	queueTip           string // the commit of the last entry in the merge queue
	suites             map[suite]int64
	logs               map[int64]string // by job
}

// CreateRepo makes the private repository "owner/name" with one commit, on which the App has long been installed:
// no delivery is sent. An owner that the hub has not heard of becomes an organisation.
func (h *Hub) CreateRepo(fullName string, files Files) *Repo {
	r := h.CreateUninstalled(fullName, files)
	defer h.change()()
	h.install(r)
	return r
}

// CreateUninstalled is [Hub.CreateRepo] without the App.
func (h *Hub) CreateUninstalled(fullName string, files Files) (r *Repo) {
	owner, name, _ := strings.Cut(fullName, "/")
	h.act("create "+fullName, func() (err error) {
		if r, err = h.addRepo(h.organisation(owner).login, name); err != nil {
			return err
		}
		return r.commit(owner, DefaultBranch, "Initial commit", files)
	})
	return r
}

// Fork copies the repository to the account of login, where the App is not installed.
func (r *Repo) Fork(login string) (fork *Repo) {
	r.hub.act("fork "+r.FullName(), func() (err error) {
		if fork, err = r.hub.addRepo(login, r.name); err != nil {
			return err
		}
		fork.parent, fork.public = r, r.public
		_, err = fork.git("fetch", "--quiet", r.dir, "refs/heads/*:refs/heads/*")
		return err
	})
	return fork
}

// addRepo returns a repository even with an error, so that a caller who made a mistake hears of it and carries on.
func (h *Hub) addRepo(owner, name string) (*Repo, error) {
	r := &Repo{
		hub: h, id: h.nextID(), created: h.stamp(), pushed: h.stamp(),
		members: map[*account]Level{}, suites: map[suite]int64{}, logs: map[int64]string{}, labels: map[string]Label{},
		defaultBranch: DefaultBranch, renamedBranches: map[string]string{}, unseenPushes: map[string]*int{},
	}
	r.setName(h.account(owner), name)
	r.dir = filepath.Join(h.cfg.Dir, strconv.FormatInt(r.id, 10)+".git")
	if owner == "" || name == "" || h.findRepo(owner, name) != nil {
		return r, errors.New("the name is taken or is not of the form owner/name")
	}
	h.repos = append(h.repos, r)
	_, err := r.git("init", "--quiet", "--bare", "--template=", "--initial-branch="+DefaultBranch)
	return r, err
}

func (h *Hub) findRepo(owner, name string) *Repo {
	for _, r := range h.repos {
		if strings.EqualFold(r.FullName(), owner+"/"+name) {
			return r
		}
	}
	return nil
}

// ID returns the repository's numeric id.
func (r *Repo) ID() int64 { return r.id }

// FullName returns "owner/name".
func (r *Repo) FullName() string { return *r.fullName.Load() }

// CloneURL returns the address for git.
func (r *Repo) CloneURL() string { return r.htmlURL() + ".git" }

func (r *Repo) htmlURL() string { return r.hub.url + "/" + r.FullName() }

func (r *Repo) apiURL(format string, args ...any) string {
	return r.hub.APIURL() + "/repos/" + r.FullName() + fmt.Sprintf(format, args...)
}

func (r *Repo) installed() bool {
	return r.installation != nil && slices.Contains(r.installation.repos, r)
}

// MakePublic lets anyone read the repository.
func (r *Repo) MakePublic() {
	defer r.hub.change()()
	r.public = true
}

// AllowDrafts gives a private repository draft pull requests, as a paid plan does.
func (r *Repo) AllowDrafts() {
	defer r.hub.change()()
	r.drafts = true
}

func (r *Repo) hasDrafts() bool { return r.public || r.drafts }

// Protect makes a branch refuse every push by the App.
func (r *Repo) Protect(branch string) {
	defer r.hub.change()()
	r.protected = append(r.protected, branch)
}

// RejectPushes makes the repository decline every push with that message, as a rule or a hook would.
// An empty message ends this.
func (r *Repo) RejectPushes(message string) {
	defer r.hub.change()()
	r.rejectPushes = message
}

func (h *Hub) getRepo(c *call) (document, error) {
	return join(c.repo.jsonFor(c.token), each(0, "network_count", "subscribers_count")), nil
}

func (r *Repo) json() document {
	visibility := "private"
	if r.public {
		visibility = "public"
	}
	return join(struct {
		Name          string    `json:"name"`
		FullName      string    `json:"full_name"`
		Owner         document  `json:"owner"`
		Private       bool      `json:"private"`
		Visibility    string    `json:"visibility"`
		Fork          bool      `json:"fork"`
		DefaultBranch string    `json:"default_branch"`
		PushedAt      time.Time `json:"pushed_at"`
		Topics        []string  `json:"topics"`
	}{r.name, r.FullName(), r.hub.userJSON(r.owner.login), !r.public, visibility, r.parent != nil, r.defaultBranch, r.pushed, append([]string{}, r.topics...)},
		identify("R", r.id, r.apiURL(""), r.htmlURL()), stamps{r.created, r.created},
		each(r.CloneURL(), "clone_url", "git_url", "ssh_url", "svn_url"),
		nulls("description", "homepage", "language", "license", "mirror_url"),
		each(0, "forks", "forks_count", "open_issues", "open_issues_count", "size", "stargazers_count", "watchers", "watchers_count"),
		field("archived", r.archived), each(false, "disabled", "has_discussions", "has_downloads", "has_pages", "has_projects", "has_wiki"),
		field("has_issues", !r.noIssues),
		links(r.apiURL(""), `archive assignees blobs branches collaborators comments commits compare contents
			contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
			issue_events issues keys labels languages merges milestones notifications pulls releases stargazers
			statuses subscribers subscription tags teams trees`))
}
