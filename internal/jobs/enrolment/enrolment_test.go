package enrolment

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// world has an App that acme owns, and the repository acme/pay, which Paddock has not seen yet.
type world struct {
	*testing.T
	Checker
	hub  *fakehub.Hub
	repo *fakehub.Repo
}

func newWorld(t *testing.T, yaml string) *world {
	w := &world{T: t, hub: hubtest.New(t)}
	w.repo = w.create("acme/pay")
	w.hub.EditApp(func(app *fakehub.App) { app.Owner = "acme" })
	key, err := os.ReadFile(w.hub.KeyFile())
	w.must(err)
	w.GitHub, err = github.New(github.Config{URL: w.hub.URL(), APIURL: w.hub.APIURL(), CAFile: w.hub.CAFile(), AppID: fakehub.AppID, PrivateKey: key})
	w.must(err)
	t.Cleanup(w.GitHub.Close)
	w.Store, err = store.Open(t.Context(), t.TempDir(), "")
	w.must(err)
	t.Cleanup(func() { w.must(w.Store.Close()) })
	w.configure(yaml)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) create(name string) *fakehub.Repo {
	return w.hub.CreateRepo(name, fakehub.Files{"f": "x"})
}

// configure takes ID for that of the world's repository.
func (w *world) configure(yaml string) {
	var err error
	yaml = strings.ReplaceAll(yaml, "ID", strconv.FormatInt(w.repo.ID(), 10))
	w.Config, err = config.Parse(roles.File{Name: "paddock.yml", Data: []byte(yaml)}, os.Getenv)
	w.must(err)
}

func named(repo *fakehub.Repo) webhook.Repo {
	owner, name, _ := strings.Cut(repo.FullName(), "/")
	return webhook.Repo{ID: repo.ID(), Owner: owner, Name: name}
}

// want checks the words of the refusal, or that there is none.
func (w *world) want(repo *fakehub.Repo, refusal string) Status {
	w.Helper()
	status, err := w.Check(w.Context(), repo.InstallationID(), named(repo))
	if w.must(err); (status.Refusal == "") != (refusal == "") || !strings.Contains(status.Refusal, refusal) {
		w.Errorf("%s: got %q, want %q", repo.FullName(), status.Refusal, refusal)
	}
	return status
}

const (
	renamed    = "was acme/pay"
	takenOver  = "another repository"
	restricted = "repositories: {acme/pay: {access: admin}}"
)

func keyFor(pattern string) string {
	return "credentials: {KEY: {value: made-up, hosts: [a.example], repositories: ['" + pattern + "']}}"
}

func TestOnlyTheAppsOwnerIsServedUnlessOthersAreListed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	other := w.create("rival/app")
	repair := w.hub.Inject(fakehub.Fault{Path: "/app$", Status: http.StatusServiceUnavailable})
	if _, err := w.Check(t.Context(), w.repo.InstallationID(), named(w.repo)); err == nil || github.Permanent(err) {
		t.Errorf("while GitHub is away: got %v, want an error that is worth a retry", err)
	}
	repair()
	w.want(w.repo, "")
	w.want(other, "github.owners")
	w.configure("github: {owners: [Rival]}")
	w.want(w.repo, "github.owners")
	w.want(other, "")
	w.configure("github: {owners: ['*']}")
	w.want(w.repo, "")
	w.want(other, "")
}

func TestARenameShedsAndGainsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for name, c := range map[string]struct{ before, refusal, after, then string }{
		"no rules":                   {},
		"a rule for both names":      {before: "repositories: {'acme/*': {access: admin, ceiling: {hosts: [a.example]}}}"},
		"a rule that is shed":        {restricted, renamed, restricted, renamed},
		"a ceiling that is gained":   {"repositories: {'acme/b*': {ceiling: {hosts: [a.example]}}}", renamed, "", ""},
		"roles that are shed":        {"repositories: {acme/pay: {roles: [triager]}}", renamed, "", ""},
		"a rule that is moved":       {restricted, renamed, "repositories: {acme/Bill: {access: admin}}", ""},
		"a rule that is copied":      {restricted, renamed, "repositories: {acme/pay: {access: admin}, acme/bill: {access: admin}}", ""},
		"a rule that is left behind": {restricted, renamed, restricted + "\n" + keyFor("acme/bill"), renamed},
		"a credential gained":        {keyFor("acme/bill"), renamed, keyFor("acme/bill"), renamed},
		"a gain that is confirmed":   {keyFor("acme/bill"), renamed, keyFor("acme/bill") + "\nrepositories: {acme/bill: {id: ID}}", ""},
		"an id under the old name":   {"repositories: {acme/pay: {id: ID}}", renamed, "repositories: {acme/bill: {id: ID}}", ""},
	} {
		w.Log(name)
		w.configure("repositories: {acme/pay: {id: ID}}")
		w.want(w.repo, "")
		w.configure(c.before)
		w.repo.Rename("admin", "bill")
		if status := w.want(w.repo, c.refusal); status.Held != (c.refusal != "") || !status.Renamed {
			t.Errorf("%s: got %+v", name, status)
		}
		w.configure(c.after)
		w.want(w.repo, c.then)
		w.repo.Rename("admin", "pay")
	}
}

func TestOtherWaysToAnotherName(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		yaml string
		play func(w *world)
	}{
		"back again": {restricted, func(w *world) {
			w.want(w.repo, "")
			w.repo.Rename("admin", "bill")
			w.want(w.repo, renamed)
			w.repo.Rename("admin", "pay")
			w.want(w.repo, "")
		}},
		"out of a name that is not enrolled": {"repositories: {acme/pay: {enrolled: false}}", func(w *world) {
			w.want(w.repo, "not enrolled")
			if w.repo.Rename("admin", "bill"); w.want(w.repo, renamed).Held {
				w.Error("Paddock would write where it was told to do nothing")
			}
		}},
		"known only from the event, which comes late": {restricted, func(w *world) {
			w.repo.Rename("admin", "bill")
			w.want(w.repo, "")
			w.must(w.Moved(w.Context(), named(w.repo), "acme/Pay"))
			w.want(w.repo, renamed)
		}},
		"an event from a moment under a richer name": {keyFor("acme/bill"), func(w *world) {
			w.want(w.repo, "")
			w.repo.Rename("admin", "bill")
			late := named(w.repo)
			w.repo.Rename("admin", "pay")
			w.must(w.Moved(w.Context(), late, "acme/pay"))
			w.must(w.Moved(w.Context(), named(w.repo), "acme/bill"))
			status, err := w.Check(w.Context(), w.repo.InstallationID(), late)
			w.must(err)
			served, err := w.Serves(w.Context(), w.repo.InstallationID(), late)
			if w.must(err); status.Repo.Name != "pay" || status.Refusal != "" || served {
				w.Errorf("got %+v, and %t for work under that name", status, served)
			}
		}},
		"a transfer": {"github: {owners: [acme, beta]}\nrepositories: {'acme/*': {access: admin}}", func(w *world) {
			w.want(w.repo, "")
			w.create("beta/other")
			w.repo.Transfer("admin", "beta")
			w.want(w.repo, renamed)
		}},
		"a new repository under the vacated name": {keyFor("acme/pay"), func(w *world) {
			w.want(w.repo, "")
			w.repo.Rename("admin", "bill")
			w.repo = w.create("acme/pay")
			w.want(w.repo, takenOver)
			w.want(w.repo, takenOver)
			w.configure(keyFor("acme/pay") + "\nrepositories: {acme/pay: {id: ID}}")
			w.want(w.repo, "")
		}},
		"the same where only a pattern matches": {keyFor("acme/*"), func(w *world) {
			w.want(w.repo, "")
			w.repo.Rename("admin", "bill")
			w.want(w.create("acme/pay"), "")
		}},
		"a name that is pinned to another": {"repositories: {acme/pay: {id: 1ID}}", func(w *world) { w.want(w.repo, takenOver) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.play(newWorld(t, c.yaml))
		})
	}
}
