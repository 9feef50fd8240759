package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

// library makes a private repository with one file, which holds the repository's name.
func (w *world) library(name string) *fakehub.Repo {
	return w.createRepo(name, fakehub.Files{"name.txt": "this is " + name + "\n"})
}

// withSubmodule adds a repository's default branch to files, as a submodule.
func withSubmodule(files fakehub.Files, path, url string, repo *fakehub.Repo) fakehub.Files {
	files[path] = fakehub.Submodule(repo.Head(fakehub.DefaultBranch))
	files[".gitmodules"] += fmt.Sprintf("[submodule %q]\n\tpath = %[1]s\n\turl = %s\n", path, url)
	return files
}

func (w *world) commit(files fakehub.Files) {
	w.repo.Commit(writer, fakehub.DefaultBranch, "Change the project", files)
}

// otherTokens describes the tokens for other repositories than the world's own and its organisation's settings.
func (w *world) otherTokens() string {
	var described []string
	for _, token := range w.hub.Tokens() {
		if !slices.Equal(token.Repos, []string{w.repo.FullName()}) {
			described = append(described, fmt.Sprint(token.Repos, " ", slices.Collect(maps.Keys(token.Permissions)), " ",
				token.Permissions["contents"] == fakehub.Read, " ", token.Revoked))
		}
	}
	slices.Sort(described)
	return strings.Join(described, ", ")
}

// fetchEach is a script that says of each repository whether it can be fetched.
func fetchEach(repos ...string) string {
	return `site=$(git remote get-url origin); site=${site%/*/*}
		for repo in ` + strings.Join(repos, " ") + `; do
			if git ls-remote "$site/$repo" 2>&1; then echo "got $repo."; else echo "no $repo."; fi
		done`
}

func TestReadReposHaveTokensOfTheirOwn(t *testing.T) {
	for _, mode := range []string{"claude", "none"} {
		t.Run(mode, func(t *testing.T) {
			w := start(t, fixer(fetchEach("acme/lib", "acme/tool.git", "acme/secret", "other/secret")+`
				git push "$site/acme/lib" HEAD:refs/heads/mine 2>&1 || echo "no push."; env`,
				"read_repos: [acme/lib, acme/tool, other/secret]", "sandbox: {mode: "+mode+"}"))
			for _, name := range []string{"acme/lib", "acme/tool", "acme/secret", "other/secret"} {
				w.library(name)
			}
			w.openLabelled("fix")
			session := w.finished(1)

			said := w.mustPaddock("sessions", "logs", session.ID)
			contains(t, said, "got acme/lib.", "got acme/tool.git.", "no acme/secret.", "no other/secret.", "no push.")
			lacks(t, said, "ghs_")
			if mode != "none" {
				contains(t, said, "acme/secret is private or does not exist; add it to the role's read_repos")
			}
			equal(t, "tokens (repositories, permissions, read-only, revoked)", w.otherTokens(),
				"[acme/lib] [contents] true true, [acme/tool] [contents] true true")
			contains(t, w.checkOf(session.ID, "").Text, "Separate read-only tokens covered `acme/lib`, `acme/tool`", "Revoked when")
		})
	}
}

func TestAForksCodeGetsNoReadRepos(t *testing.T) {
	w := start(t, fixer(fetchEach("acme/lib"), "read_repos: [acme/lib]"))
	w.library("acme/lib")
	number, _ := w.openFeature(w.repo.Fork("stranger"), fakehub.Files{"f": "x"})
	w.repo.Label(writer, number, "fix")
	w.finished(1)
	contains(t, w.lastComment(number), "no acme/lib.", "none to a fork's code")
	equal(t, "tokens", w.otherTokens(), "")
}

func TestSubmodulesAreThereBeforeTheAgent(t *testing.T) {
	w := start(t, fixer(`cat */name.txt */inner/name.txt >seen.txt`, "read_repos: [acme/web, acme/scp, acme/near, acme/inner, acme/absent]"))
	near := w.library("acme/near")
	near.Commit(writer, fakehub.DefaultBranch, "Nest", withSubmodule(fakehub.Files{}, "inner", "../inner", w.library("acme/inner")))
	web, secret, files := w.library("acme/web"), w.library("acme/secret"), fakehub.Files{}
	withSubmodule(files, "a denied", "../secret.git", secret)
	withSubmodule(files, "b", "../absent.git", secret)
	withSubmodule(files, "local", "file://"+w.dir, secret)
	withSubmodule(files, "near", "../near.git", near)
	withSubmodule(files, "scp", "git@"+fakehub.Host+":acme/scp.git", w.library("acme/scp"))
	withSubmodule(files, "unlisted", "https://refused.invalid/a.git", secret)
	w.commit(withSubmodule(files, "web", web.CloneURL(), web))

	for n := 1; n <= 2; n++ { // the second from the cache
		number := w.openLabelled("fix")
		session := w.finished(n)
		equal(t, "outcome", session.Outcome, roles.PROpened)
		branch := fmt.Sprint("paddock/fix/issue-", number)
		equal(t, "the change", w.repo.Git("diff", "--name-only", fakehub.DefaultBranch, branch), "seen.txt\n")
		equal(t, "what the agent saw", w.repo.Tree(branch)["seen.txt"].Content, "this is acme/near\nthis is acme/scp\nthis is acme/web\nthis is acme/inner\n")
		contains(t, w.lastComment(number), "The workspace was incomplete", "add it to the role's read_repos")
		contains(t, w.mustPaddock("sessions", "logs", "--setup", session.ID),
			"acme/secret is private", "read_repos: acme/absent", "not part of the App's installation", "transport 'file' not allowed", "refused.invalid")
	}
}

func TestACommitMadeInASubmoduleIsNotPointedTo(t *testing.T) {
	w := start(t, "roles:\n"+
		role("fix", `cd lib; git checkout -q origin/main`, pushes, "read_repos: [acme/lib]")+
		role("edit", `cd lib; echo more >>name.txt; git commit -qam More`, pushes, "read_repos: [acme/lib]")+
		role("idle", `git add -A`, pushes, "read_repos: [acme/lib]", "setup: [git submodule update --remote]"))
	lib := w.library("acme/lib")
	w.commit(withSubmodule(fakehub.Files{}, "lib", "../lib", lib))
	newer := lib.Commit(writer, fakehub.DefaultBranch, "Improve", fakehub.Files{"new.txt": "new"})

	w.openLabelled("fix")
	w.finished(1)
	equal(t, "the submodule's commit", w.repo.Tree(issueBranch)["lib"].Content, newer)

	number := w.openLabelled("edit")
	equal(t, "outcome", w.finished(2).Outcome, roles.NeedsHuman)
	contains(t, w.lastComment(number), "`lib`: is a submodule at a commit that was made in this session", "the workspace is kept")

	w.openLabelled("idle")
	equal(t, "the outcome if only set-up moves it", w.finished(3).Outcome, roles.Done)
}
