package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

const rolesFile = ".github/paddock.yml"

func TestOnlyWritersStartSessions(t *testing.T) {
	w := start(t, "roles:\n"+role("fix", "true", "triggers: [{label: fix}, {comment: /fix}, {event: issues.reopened}]"))
	number := w.repo.OpenIssue("stranger", "From a template", "", "fix")
	w.wantIgnored(0, "stranger does not have write access")
	w.repo.Comment("stranger", number, "/fix")
	w.repo.Close("stranger", number)
	w.repo.Reopen("stranger", number)
	w.wantIgnored(0, "stranger does not have write access")
	equal(t, "comments", len(w.repo.Issue(number).Comments), 1)

	w.repo.Unlabel(triager, number, "fix")
	w.repo.Label(triager, number, "fix")
	w.waitFor("a notice", func() bool { return len(w.repo.Issue(number).Comments) == 2 })
	contains(t, w.lastComment(number), "did not start `fix`", "triager does not have write access")
	equal(t, "sessions", len(w.sessions()), 0)

	w.repo.Comment(writer, number, "/FIX it, please")
	w.finished(1)
	w.repo.Close(writer, number)
	w.repo.Reopen(writer, number)
	equal(t, "outcome", w.finished(2).Outcome, roles.Done)
}

func TestBotsNeedAnEntryAndPaddockStartsNothingItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		github: `bots: ["helper[bot]", "` + fakehub.BotLogin + `"]`,
		yaml:   fixer("date +%N >x") + role("review", "true", "triggers: [{event: pull_request.opened}]"),
	})
	w.serve()
	number := w.repo.OpenIssue(writer, "Title", "")
	w.repo.Label("other[bot]", number, "fix")
	w.wantIgnored(0, "the bot other[bot] is not in the operator's github.bots")
	w.repo.Unlabel(writer, number, "fix")
	w.repo.Label("helper[bot]", number, "fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)

	w.repo.Commit(writer, "feature", "Change", fakehub.Files{"f": "x"})
	theirs := w.repo.OpenPull(writer, fakehub.NewPull{Title: "Feature", Head: "feature"})
	equal(t, "the reviewed pull request", w.finished(2).Number, theirs)
}

func TestOnlyTheAppsOwnerIsServed(t *testing.T) {
	w := start(t, fixer("true"))
	other := w.createRepo("other/widgets", fakehub.Files{"f": "x"})
	other.OpenIssue(writer, "Title", "", "fix")
	w.wantIgnored(0, "not in github.owners")
	equal(t, "tokens", len(w.hub.Tokens()), 0)
	w.openLabelled("fix")
	equal(t, "repository", w.finished(1).Repo, "acme/widgets")
}

func TestRepeatedDeliveryDoesNothingTwice(t *testing.T) {
	w := start(t, "roles:\n"+role("ask", "true", "triggers: [{comment: /ask}]"))
	w.repo.Comment(writer, w.repo.OpenIssue(writer, "Title", ""), "/ask")
	w.finished(1)
	for _, delivery := range w.hub.Deliveries() {
		if delivery.Event == "issue_comment" && delivery.Action == "created" {
			equal(t, "status", w.hub.Redeliver(t.Context(), delivery.ID), http.StatusAccepted)
		}
	}
	later := w.repo.OpenIssue(writer, "Later", "")
	w.repo.Comment(writer, later, "/ask")
	equal(t, "the second session's issue", w.finished(2).Number, later)
}

func TestRolesAreLayeredFromDefaultBranches(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		yaml:  "roles:\n" + role("say", `echo "$A $B $C"`, "env: {A: operator, B: operator, C: operator}"),
		files: fakehub.Files{".github/paddock.yaml": "\ufeffroles:\r\n  say:\r\n    env: {C: repository}\r\n"},
	})
	w.createRepo("acme/.github", fakehub.Files{rolesFile: "roles: {say: {env: {B: organisation, C: organisation}}}"})
	w.serve()
	w.repo.Commit(writer, "feature", "Choose my own role", fakehub.Files{".github/paddock.yaml": "roles: {say: {env: {C: branch}}}"})
	pull := w.repo.OpenPull(writer, fakehub.NewPull{Title: "Feature", Head: "feature"})
	w.repo.Label(writer, pull, "say")
	w.finished(1)
	contains(t, w.lastComment(pull), "operator organisation repository")
}

func TestBrokenRolesFileIsReportedWhereItWasUsed(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"unknown key":      {"roles:\n  fix:\n    promt: x\n", "prompt"},
		"over the ceiling": {"roles:\n  fix:\n    sandbox: {network: {allow: [any.example]}}\n", "ceiling.hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fixer("true"))
			w.repo.Commit(writer, "main", "Break", fakehub.Files{rolesFile: c.file})
			unrelated := w.repo.OpenIssue(writer, "Other", "", "question")
			w.wantIgnored(0, "a roles file is broken")
			number := w.openLabelled("fix")
			w.waitFor("a notice", func() bool { return len(w.repo.Issue(number).Comments) > 0 })
			contains(t, w.lastComment(number), rolesFile+":3", c.want)
			equal(t, "comments on the other issue", len(w.repo.Issue(unrelated).Comments), 0)
			equal(t, "sessions", len(w.sessions()), 0)
		})
	}
}

func TestMissingPermissionIsNamedWithItsRemedy(t *testing.T) {
	w := start(t, fixer("true"))
	w.hub.Grant("acme", "contents", fakehub.Read)
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "lacks the permission contents: write", "accept the change")
}

func TestServiceAnswersItsHealthChecks(t *testing.T) {
	t.Parallel()
	url := newWorld(t, setup{}).serve()
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/webhook": 405} {
		req, _ := http.NewRequest(http.MethodGet, url+path, nil)
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		equal(t, path, resp.StatusCode, want)
	}
}

func TestSecondServiceOnADataDirectoryIsRefused(t *testing.T) {
	w := start(t, "")
	if _, err := w.paddock("serve"); err == nil || !strings.Contains(err.Error(), "another Paddock is already working") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestOneLabelStartsEveryRoleThatNamesIt(t *testing.T) {
	w := start(t, "roles:\n"+role("one", "true", "triggers: [{label: both}]")+role("two", pause, "triggers: [{label: both}]"))
	number := w.openLabelled("both")
	resume := w.paused()
	w.waitFinished(1)
	equal(t, "labels while one role runs", len(w.repo.Issue(number).Labels), 1)
	resume()
	w.finished(2)
	equal(t, "labels at the end", len(w.repo.Issue(number).Labels), 0)
}

func TestTriggerThatMeetsAnUnenrolledRepositoryIsDropped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("true")})
	service := w.spawn()
	number := w.openLabelled("fix")
	session := w.finished(1)
	w.must(service.signal(syscall.SIGTERM))

	w.configure(setup{yaml: fixer("true") + "repositories: {acme/widgets: {enrolled: false}}\n"})
	w.mustPaddock("sessions", "rerun", session.ID)
	db, err := store.Open(t.Context(), w.dataDir(), "")
	w.must(err)
	defer db.Close()
	waiting := func() int {
		triggers, err := db.Triggers.Waiting(t.Context(), w.repo.ID(), number)
		w.must(err)
		return len(triggers)
	}
	equal(t, "triggers before the service starts", waiting(), 1)
	w.spawn()
	w.poll("the trigger to be dropped", func() bool { return waiting() == 0 })
	equal(t, "sessions", len(w.sessions()), 1)
}
