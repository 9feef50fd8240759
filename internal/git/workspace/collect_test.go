package workspace_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

func TestAnAgentThatOnlyLooksChangesNothing(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "idle", agent: `true`},
		{name: "ignored and empty", existing: `put .gitignore '*.log'`, agent: `put a.log; mkfifo b.log; mkdir empty; touch README`},
		{name: "undone", agent: `put a; save one; rm a`},
		{name: "at the base", pull: personsPull, upstream: mainMoves, agent: `git checkout -q origin/main`},
		{name: "at an old commit", pull: personsPull, agent: `git checkout -qb before HEAD~; git checkout -q --detach; git checkout -q $B`},
		{name: "pulled the base", upstream: mainMoves, agent: `git merge -q origin/main`},
		{name: "at a colleague's branch", upstream: `git checkout -qb theirs; put x; save x; git tag v1; git push -q origin theirs v1`, agent: `git fetch -q; git checkout -q theirs`},
		{name: "at another pull request", upstream: `git checkout -qb x; put x; save x; git push -q origin x:refs/pull/7/head`, agent: `git fetch -q origin pull/7/head:pr; git checkout -q pr`},
		{name: "worktrees", pull: personsPull, agent: `git worktree add -q wt origin/main; git worktree add -q --no-checkout bare; git worktree add -q gone; git worktree add -q ../base main; git worktree add -q --detach ../old; rm -r gone ../base ../old`},
		{name: "sparse checkout", existing: `put a/x; put b/y`, agent: `git sparse-checkout set a`},
		{name: "deleted on purpose", agent: `git checkout -qb side; put a; save a; git checkout -q $B; git branch -qD side; put b; git stash -qu; git stash drop -q`},
	})
}

func TestWhereTheWorkIs(t *testing.T) {
	const side = `git checkout -qb side; put s sidework; save side; git checkout -q $B; `
	runScenarios(t, []scenario{
		{name: "HEAD left for the base", agent: `put a; save fix; git checkout -q origin/main`, files: "a", log: "fix"},
		{name: "HEAD left a person's branch", pull: personsPull, upstream: mainMoves, agent: `put a; save fix; git checkout -q origin/main`, files: "a", log: "old, fix"},
		{
			name: "uncommitted where HEAD went", pull: personsPull, agent: `put a; save fix; git checkout -q origin/main; put b astray`,
			files: "a", log: "old, fix", omitted: []string{"what is checked out"}, exported: []string{"astray"},
		},
		{name: "only on the base", pull: personsPull, agent: `git checkout -q origin/main; put b astray`, held: []string{"what is checked out"}, exported: []string{"astray"}},
		{name: "begun again from the base", pull: ownPull, agent: `git checkout -qb anew origin/main; put b anew; save b`, held: []string{"what is checked out"}, exported: []string{"anew"}},
		{name: "on a newer base", upstream: mainMoves, agent: `git checkout -qb fix origin/main; put a; save fix`, files: "a", log: "fix"},
		{
			name: "on a colleague's branch", upstream: `git checkout -qb theirs; put x; save x; git push -q origin theirs`,
			agent: `git fetch -q; git checkout -q theirs; put a mine; save a`, held: []string{"what is checked out"}, exported: []string{"mine"},
		},
		{name: "orphan", agent: `git checkout -q --orphan new; put a orphan`, held: []string{"what is checked out"}, exported: []string{"orphan"}},
		{name: "undone elsewhere", agent: `put a; save fix; git checkout -qb try; git revert HEAD`, files: "a", log: "fix", omitted: []string{"what is checked out"}},
		{name: "renamed branch", agent: `put a; save fix; git branch -m other`, files: "a", log: "fix"},

		{name: "one side branch", agent: side, files: "s", log: "side"},
		{name: "two side branches", agent: side + `git checkout -qb b; put b more; save b; git checkout -q $B`, held: []string{`"b"`, `"side"`}, exported: []string{"sidework", "more"}},
		{name: "beside the work", agent: side + `put a; save fix`, files: "a", log: "fix", omitted: []string{"as refs/paddock/heads/side"}, exported: []string{"sidework"}},
		{name: "merged", agent: side + `put a; save fix; git merge -q -m merge side`, files: "a s", log: "fix, side, merge"},
		{name: "squashed", agent: side + `put a; git merge -q --squash side; save fix`, files: "a s", log: "fix"},
		{name: "picked and changed", agent: side + `put a; save fix; git cherry-pick side; put s`, files: "a s", log: "fix, side, rest"},
		{name: "a backup", pull: ownPull, upstream: mainMoves, agent: `put a; save fix; git branch backup; git rebase -q origin/main`, files: "a", log: "old, fix"},
		{
			name: "a secret beside the work", agent: `git checkout -qb side; put s $SECRET; put .mcp.json; save side; git checkout -q $B; put a`,
			files: "a", log: "rest", omitted: []string{`"side"`},
		},

		{name: "only a stash", agent: `put a stashed; git stash -qu`, held: []string{"a stash"}, exported: []string{"stashed"}},
		{
			name: "stashes beside the work", agent: `put README one; git stash -q; put README two; git stash -q; put a`,
			files: "a", log: "rest", omitted: []string{"a stash", "a stash"}, exported: []string{"one", "two"},
		},
		{name: "an applied stash", agent: `put a; put README; git stash -qu; git stash apply -q; put b`, files: "README a b", log: "rest"},
		{name: "a detached commit", agent: `git checkout -q --detach; put a lost; save a; git checkout -q $B`, held: []string{"detached HEAD"}, exported: []string{"lost"}},
		{name: "a tagged commit", agent: `put a tagged; save a; git tag -m note keep; git reset -q --hard HEAD~`, held: []string{`the tag "keep"`}, exported: []string{"tagged"}},
		{name: "pushed and taken back", agent: `put a; save a; git push -q; git reset -q --hard HEAD~`, held: []string{"what the session pushed"}},
		{name: "pushed", agent: `put a; save fix; git push -q; git fetch -q`, files: "a", log: "fix"},
		{name: "called the base", agent: `git checkout -qb side; put a; save fix; git update-ref -m moved refs/remotes/origin/main HEAD`, files: "a", log: "fix"},

		{name: "idle worktrees", agent: `git worktree add -q wt; git worktree add -q .claude/worktrees/w; put a`, files: "a", log: "rest"},
		{name: "worktrees added to a commit", agent: `git worktree add -q wt; git worktree add -q .claude/worktrees/w; put a; save fix`, files: "a", log: "fix"},
		{name: "work in a worktree", agent: `git worktree add -q .claude/worktrees/w; cd .claude/worktrees/w; put a; save fix; put b`, files: "a b", log: "fix, rest"},
		{name: "work in a worktree that is gone", agent: `git worktree add -q --detach ../wt; (cd ../wt; put a; save fix); rm -r ../wt`, files: "a", log: "fix"},
		{name: "uncommitted in a worktree that is gone", agent: `git worktree add -q ../wt; put ../wt/a; rm -r ../wt`, held: []string{"was a worktree outside the clone"}},
		{name: "a worktree beside the work", agent: `git worktree add -q wt; put wt/b apart; put a`, files: "a", log: "rest", omitted: []string{`the worktree "wt"`}, exported: []string{"apart"}},
		{name: "a worktree that was moved", agent: `git worktree add -q wt; mv wt moved; put a`, files: "a", log: "rest", omitted: []string{`"moved" is a clone`}},
		{name: "a clone inside", agent: `git clone -q . copy; put a; save fix`, files: "a", log: "fix", omitted: []string{`"copy" is a clone`}},
	})
}

func TestWorkOutsideTheCloneIsNotLost(t *testing.T) {
	const copied = "a copy of the repository outside"
	runScenarios(t, []scenario{
		{name: "in a worktree", agent: `git worktree add -q $TMPDIR/wt; cd $TMPDIR/wt; put a; save fix; put b; rm README`, files: "README a b", log: "fix, rest"},
		{
			name: "in a worktree beside the work", agent: `git worktree add -q ~/trees/wt; put ~/trees/wt/b apart; put a`,
			files: "a", log: "rest", omitted: []string{`/trees/wt" has changes`}, exported: []string{"apart"},
		},
		{name: "committed in a clone", agent: `git clone -q . $TMPDIR/copy; cd $TMPDIR/copy; put a astray; save fix`, held: []string{copied}, exported: []string{"astray"}},
		{name: "in a shallow clone", agent: `git clone -q --depth 1 file://$BARE "$HOME/a copy"; put "$HOME/a copy/a" astray`, held: []string{copied}, exported: []string{"astray"}},
		{name: "in a copy", agent: `cp -R . $TMPDIR/copy; put $TMPDIR/copy/README astray`, held: []string{copied}, exported: []string{"astray"}},
		{name: "in a detached worktree", agent: `git worktree add -q --detach $TMPDIR/wt; put $TMPDIR/wt/a astray`, held: []string{copied}, exported: []string{"astray"}},
		{
			name: "experiments beside the work", files: "a", log: "fix",
			agent: `put a; save fix; cp -R . $TMPDIR/copy; git worktree add -q $TMPDIR/base main; put $TMPDIR/copy/a broken; put $TMPDIR/base/b
				git worktree add -q --detach $(mktemp -d)/old HEAD~`,
		},
		{name: "only for looking", upstream: mainMoves, agent: `git clone -q $BARE -b main $TMPDIR/new; cp -R . $TMPDIR/copy; git worktree add -q $TMPDIR/wt`},
		{name: "another repository", agent: `git init -q $TMPDIR/other; cd $TMPDIR/other; put a; save a; put b; put $TMPDIR/junk/.git`},
	})
}

func TestWhatSetupDoesWithGitIsNotWork(t *testing.T) {
	const files = `put made; put README changed; rm gone; `
	var scenarios []scenario
	for name, setup := range map[string]string{
		"staged":              files + `git add -A`,
		"intended":            files + `git add -N made`,
		"committed":           files + `save setup; git tag v0`,
		"on a branch":         `git checkout -qb build; ` + files + `save setup`,
		"on a branch it left": `git checkout -qb build; ` + files + `save setup; git checkout -q $B`,
		"detached":            `git checkout -q --detach; ` + files + `save setup`,
		"stashed":             files + `git stash -qu`,
	} {
		scenarios = append(scenarios,
			scenario{name: name + ", and no work", existing: `put gone`, setup: setup, agent: `true`},
			scenario{name: name, existing: `put gone`, setup: setup, agent: `put a; save fix`, files: "a", log: "fix"})
	}
	runScenarios(t, scenarios)
}

func TestUnfinishedWorkIsHeld(t *testing.T) {
	const (
		unmerged = `"README" has a conflict that was not resolved`
		markers  = `"README" still has the markers`
		popFails = `sed -i 1s/.*/mine/ README; git stash -q; sed -i 1s/.*/other/ README; save other; ! git stash pop; `
	)
	conflict := func(name, agent string, held ...string) scenario {
		return scenario{name: name, pull: ownPull, upstream: mainConflicts, agent: "put a kept; save fix; " + agent, held: held, exported: []string{"kept"}}
	}
	stash := func(s scenario) scenario {
		s.omitted = []string{"a stash"}
		return s
	}
	rebase := conflict("rebase", `! git rebase origin/main`, "a rebase was left unfinished", unmerged)
	rebase.omitted = []string{"what is checked out"}
	runScenarios(t, []scenario{
		conflict("merge", `! git merge origin/main`, "a merge was left unfinished", unmerged),
		conflict("merge, resolved and not committed", `! git merge origin/main; seq 9 >README; git add README`, "a merge was left unfinished"),
		rebase,
		conflict("cherry-pick", `! git cherry-pick origin/main`, "a cherry-pick was left unfinished", unmerged),
		conflict("revert", `sed -i 1s/.*/again/ README; save again; ! git revert HEAD~2`, "a revert was left unfinished", unmerged),
		conflict("am", `! git format-patch -1 --stdout origin/main | git am`, "git am was left unfinished"),
		conflict("bisect", `put b; save b; git bisect start HEAD HEAD~3`, "a bisect was left unfinished"),
		conflict("squash", `! git merge --squash origin/main`, unmerged),
		conflict("squash, staged", `! git merge --squash origin/main; git add -A`, markers),
		conflict("merge, committed", `! git merge origin/main; save merge; git checkout -q origin/main`, markers),
		conflict("merge, and renamed", `! git merge origin/main; save merge; git reset -q; git mv README MOVED`, `"MOVED" still has the markers`),
		conflict("merge, and copied", `! git merge origin/main; cp README README.orig; seq 9 >README; save merge`, `"README.orig" still has the markers`),
		conflict("rebase, continued", `! git rebase origin/main; git add -A; git rebase --continue`, markers),
		stash(conflict("stash pop", popFails, unmerged)),
		conflict("stash pop, committed", popFails+`save popped; git stash drop -q`, markers),
		{
			name: "in the worktree that has the work", pull: ownPull, upstream: mainConflicts, agent: `git worktree add -q wt; cd wt; ! git merge origin/main`,
			held: []string{`a merge was left unfinished in the worktree "wt"`, unmerged},
		},
		{
			name: "resolved", pull: personsPull, upstream: mainConflicts, agent: `! git merge origin/main; seq 100 >README; save merge`,
			files: "README", log: "old, merge",
		},
		{
			name: "over files and directories", existing: `put a; put d/x`, held: []string{"a merge was left", `"d/x"`, `"d~side"`}, exported: []string{"mine"},
			agent: `git checkout -qb side; rm -r a d; put d; save side; git checkout -q $B; put a mine; put d/x mine; save fix; ! git merge side`,
		},
		{name: "aborted", pull: personsPull, upstream: mainConflicts, agent: `! git merge origin/main; git merge --abort`},
		{name: "markers that the agent wrote", agent: `printf '<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n' | tee fixture >>README`, files: "README fixture", log: "rest"},
	})
}

func TestOnlyPaddocksCommitsAreReplaced(t *testing.T) {
	const (
		rebase   = `git rebase -q origin/main`
		amend    = `git commit -q --amend -m better`
		notOwn   = "which is not Paddock's"
		undone   = `"upstream" was changed on the base branch`
		byGitHub = `export GIT_AUTHOR_EMAIL=BOT@example.com GIT_COMMITTER_NAME=GitHub GIT_COMMITTER_EMAIL=noreply@github.com; `
	)
	runScenarios(t, []scenario{
		{name: "rebase", pull: ownPull, upstream: mainMoves, agent: rebase + `; put a`, files: "a", log: "old, rest"},
		{name: "amended message", pull: ownPull, agent: amend, log: "better"},
		{name: "last commit dropped", pull: ownPull + `put b; save b; `, agent: `git reset -q --hard HEAD~`, files: "b", log: "old"},
		{name: "signed by GitHub", pull: byGitHub + addOld, agent: amend, log: "better"},
		{name: "merge of the base", pull: personsPull, upstream: mainMoves, agent: `git merge -q -m merge origin/main; put a`, files: "a", log: "old, merge, rest"},
		{
			name: "merge that drops one of the base's changes", pull: personsPull, upstream: `put other; ` + mainMoves,
			agent: `git merge -q --no-commit origin/main; rm upstream; save merge`, files: "upstream", log: "old, merge",
		},
		{
			name: "a submodule put back after a merge", pull: personsPull, held: []string{`"lib" was changed on the base branch`},
			existing: `git init -q lib; git -C lib commit -q --allow-empty -m one`, upstream: `git -C lib commit -q --allow-empty -m two; ` + mainMoves,
			agent: `was=$(git rev-parse HEAD:lib); git merge -q -m merge origin/main; git update-index --cacheinfo 160000,$was,lib; save back`,
		},
		{name: "merge that drops them all", pull: personsPull, upstream: mainMoves, agent: `git merge -q -s ours -m merge origin/main`, held: []string{undone}},
		{name: "squashed onto a newer base", pull: ownPull, upstream: mainConflicts, agent: `git reset -q --soft origin/main; save squash`, held: []string{undone}},
		{name: "reset to a newer base", upstream: mainMoves, agent: `put a; git reset -q origin/main`, held: []string{undone}},

		{name: "rebase of a person's", pull: personsPull, upstream: mainMoves, agent: rebase, held: []string{notOwn}},
		{name: "amend of a person's", pull: personsPull, agent: amend, held: []string{notOwn}},
		{name: "reset of a person's", pull: personsPull, agent: `git reset -q --hard origin/main`, held: []string{notOwn}},
		{name: "above a person's", pull: personsPull + asBot + `put b; save b; `, agent: amend, held: []string{notOwn}},
		{name: "amended by a person", pull: `GIT_AUTHOR_EMAIL=` + botEmail + `; ` + addOld, agent: amend, held: []string{notOwn}},
		{name: "written by a person", pull: `GIT_COMMITTER_EMAIL=` + botEmail + `; ` + addOld, agent: amend, held: []string{notOwn}},
		{name: "amend of the base", existing: asBot + "true", agent: `put a; git add a; ` + amend, held: []string{"of the base branch"}},
		{name: "amend of a newer base", upstream: mainMoves, agent: `git merge -q origin/main; ` + amend, held: []string{"is a copy of"}},
		{name: "everything dropped", pull: ownPull, agent: `git reset -q --hard origin/main`, held: []string{"drops every commit"}},
		{
			name: "the base rebased onto the branch", pull: ownPull, upstream: mainMoves, held: []string{"is a copy of"},
			agent: `was=$(git rev-parse HEAD); ` + rebase + `; git rebase -q $was`,
		},
	})
}

func TestOneBadFileDoesNotCostTheRest(t *testing.T) {
	const (
		fix   = `put a; save fix; `
		huge  = `truncate -s 101M `
		flood = `mkdir -p $dir; (cd $dir; seq 1100 | xargs touch); `
	)
	rest := func(name, agent string, omitted ...string) scenario {
		return scenario{name: name, existing: `put out/keep`, agent: fix + agent + `; put b`, files: "a b", log: "fix, rest", omitted: omitted}
	}
	runScenarios(t, []scenario{
		rest("huge", huge+`core`, `"core" is larger than 100 MiB`),
		rest("huge and tracked", huge+`README`, `"README" is larger than 100 MiB`),
		rest("huge and committed", huge+`out/keep; save huge`, `"out/keep" is larger than 100 MiB`),
		rest("bad name", `put git~1; put out/.GIT`, `"git~1" has a name`, `"out/.GIT" has a name`),
		rest("bad name, committed", `put git~1; git -c core.protectNTFS=false add -A; git -c core.protectNTFS=false commit -qm bad; rm git~1`, `"git~1" has a name`),
		rest("pipes", `rm README; mkfifo README out/.gitignore`, "is a named pipe", "is a named pipe"),
		rest("deep", `(for _ in 1 2 3 4 5 6; do d=$(printf 'd/%.0s' $(seq 500)); mkdir -p x/$d; if [ -d ../deep ]; then mv ../deep x/$d; else touch x/${d}f; fi; mv x ../deep; done); mv ../deep .`, `"deep/d/d/`),
		rest("flood in a new directory", `dir=node_modules/pkg; `+flood+`put node_modules/other`, `"node_modules" has 1101 new files`),
		rest("flood in an old directory", `dir=out; `+flood+`true`, `"out" has 1100 new files`),
		{name: "nothing else", agent: huge + `core`, held: []string{`"core" is larger`}},
		{name: "nothing else, committed", agent: huge + `core; save huge`, held: []string{`"core" is larger`}},
		{
			name: "flood, committed", agent: `put a kept; mkdir node_modules; (cd node_modules; seq 10000 | xargs touch); save all`,
			held: []string{`"node_modules" has 10000 of the 10001 files`}, exported: []string{"kept"},
		},
		{
			name: "bad encoding", existing: `put .gitattributes '*.txt working-tree-encoding=UTF-16'`, agent: `put a; put b.txt; put c`,
			files: "a c", log: "rest", omitted: []string{`"b.txt" has a name, a type or an encoding`},
		},
	})
}

func TestAsMuchAsFitsIsKept(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes hundreds of megabytes")
	}
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, `git config core.compression 0; noise() { head -c $2 /dev/urandom >$1; }; noise big 52M; noise small 1M; save fix; noise extra 51M`)
	collected, bundle := w.collect(c)
	wantFindings(t, "held", collected.Held)
	wantFindings(t, "omitted", collected.Omitted, `"extra" does not fit`)
	work, err := w.check(rules(c), bundle)
	w.must(err)
	if len(work.Files) != 2 {
		t.Errorf("the work has %v, want the two files that were committed", work.Files)
	}
}

func TestADamagedRepositoryKeepsItsFiles(t *testing.T) {
	damaged := func(name, agent, log string) scenario {
		return scenario{name: name, agent: `put a; save fix; put b; ` + agent, files: "a b", log: log, omitted: []string{`".git" is missing, damaged`}}
	}
	runScenarios(t, []scenario{
		damaged("removed", `rm -rf .git`, "rest"),
		damaged("a file", `rm -rf .git; put .git`, "rest"),
		damaged("junk for HEAD", `put .git/HEAD`, "fix, rest"),
		damaged("a pipe for HEAD", `rm .git/HEAD; mkfifo .git/HEAD`, "fix, rest"),
		damaged("junk for the branch", `put .git/refs/heads/$B`, "rest"),
		damaged("no objects", `rm -rf .git/objects`, "rest"),
		damaged("a corrupt file", `f=.git/objects/$(git rev-parse HEAD:a | sed 's|..|&/|'); rm $f; put $f`, "rest"),
		{name: "made anew", agent: `rm -rf .git; git init -q; put a anew; save again`, held: []string{"what is checked out"}, exported: []string{"anew"}},
	})
}

func TestWhatGitsFiltersChangeIsNotWork(t *testing.T) {
	testenv.Program(t, "git-lfs")
	// Each file is committed before the attribute that would have changed it.
	const untidy = `printf 'a\r\nb\r\n' | tee text 'o"d d.bat' >auto; printf 'a\r\nb\n' >mixed; put lf; put id '$Id: old $'; put big.bin; put wide
		put readme; ln -s README link; save files
		printf '%s\n' 'text text' '*.bat eol=crlf' 'auto text=auto' 'mixed eol=crlf' 'lf eol=crlf' 'id ident' '*.bin filter=lfs -text' \
			'wide working-tree-encoding=UTF-16LE-BOM' >.gitattributes
		git add .gitattributes; save() { git commit -qm "$1"; }`
	const touch = `git config filter.lfs.clean 'git-lfs clean -- %f'; touch -d tomorrow *; `
	runScenarios(t, []scenario{
		{name: "idle", existing: untidy, agent: touch},
		{name: "everything added", existing: untidy, agent: touch + `put a; save fix`, files: "a", log: "fix"},
		{name: "edited", existing: untidy, agent: touch + `for f in text lf big.bin; do echo more >>$f; done; chmod +x id`, files: "big.bin id lf text", log: "rest"},
		{name: "brought by a merge", upstream: `(` + untidy + `; save attributes)`, agent: `git merge -q origin/main; ` + touch},
		{name: "an attribute of the agent's", existing: `printf 'a\r\n' >dos`, agent: `put .gitattributes '* text'; ` + touch, files: ".gitattributes", log: "rest"},
		{name: "autocrlf", agent: `git config core.autocrlf true; rm README; git checkout README; ` + touch},
		{
			name: "an old file mode", agent: `true`,
			pull: `tree=$(git ls-tree HEAD | sed s/100644/100664/ | git mktree); git reset -q $(git commit-tree -p HEAD -m old $tree); `,
		},
	})
}

func TestTheBasesHistoryStaysOutOfTheBundle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.start(personsPull, `head -c 1M /dev/urandom >large; save large`)
	w.sh(c.Dir, `git merge -q -m merge origin/main; put a`)
	bundle := w.bundle(c)
	work, err := w.check(rules(c), bundle)
	w.must(err)
	patch, _, err := work.Diff(t.Context(), 1<<20)
	if err != nil || len(bundle) > 4<<10 || strings.Contains(patch, "large") || !strings.Contains(patch, "b/a\n") {
		t.Errorf("a bundle of %d bytes gave %v and the patch\n%s", len(bundle), err, patch)
	}

	w.sh(c.Dir, `git checkout -q -b side origin/main; save side; git checkout -q -B `+branch+` `+c.Start+`; put b`)
	_, withoutBase := w.collect(c)

	// Somebody purges the commit, and pushing the merge would bring it back.
	w.sh(w.person, `git push -qf origin main~:main`)
	for _, mirror := range []*workspace.Mirror{w.mirror, w.openMirror(2)} {
		w.mirror = mirror
		if _, err := w.check(rules(c), bundle); err == nil || !strings.Contains(err.Error(), "which the base branch no longer has") {
			t.Errorf("got %v, want the purged commit named", err)
		}
		_, err := w.check(rules(c), withoutBase)
		w.must(err)
	}
}

func TestARewriteIsPushedWithALease(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]string{"amended": `git commit -q --amend -m better`, "dropped": `git reset -q --hard HEAD~`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			c := w.start(ownPull+`put b; save b; `, "")
			w.sh(c.Dir, asBot+agent)
			work := w.work(c)
			theirs := w.sh(w.person, "git checkout -q pull; "+personPushes+"; git rev-parse HEAD")
			if err := work.Push(t.Context(), w.remote, branch, ""); !errors.Is(err, workspace.ErrBranchMoved) || w.tip() != theirs {
				t.Errorf("got %v with the branch at %s, want ErrBranchMoved and %s", err, w.tip(), theirs)
			}
		})
	}
}

func TestASessionsOwnPushRewritesByTheSameRule(t *testing.T) {
	t.Parallel()
	for pull, want := range map[string][]string{ownPull: nil, personsPull: {"not-fast-forward"}} {
		w := newWorld(t, "")
		c := w.start(pull, mainMoves)
		w.sh(c.Dir, asBot+`git rebase -q origin/main`)
		w.wantHeld(w.checkPush(w.mirror.PushGuard(w.remote, branch, rules(c)), c, c.Start), want...)
	}
}

func TestSigningRemakesOnlyTheSessionsCommits(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ssh-keygen")
	w := newWorld(t, "")
	c := w.start(ownPull, `git checkout -qb theirs; put x; save theirs; git push -q origin theirs; git checkout -q main; `+mainMoves)
	theirs, err := w.mirror.FetchBranch(t.Context(), w.remote, "theirs")
	w.must(err)
	w.sh(c.Dir, asBot+`git fetch -q; git rebase -q origin/main; git merge -q -m merge `+theirs+`; ssh-keygen -q -t ed25519 -N '' -f ../key`)
	work := w.work(c)
	signed, err := work.Sign(t.Context(), workspace.SSHKey{File: c.Dir + "/../key", Name: "key", Email: "key@example.com"}.Sign)
	w.must(err)
	w.must(work.Adopt(t.Context(), w.remote, signed))
	w.must(work.Push(t.Context(), w.remote, branch, ""))
	got := w.sh(w.bare, "git log --format='%s %ce' main.."+branch+" | sort")
	if want := "merge key@example.com\nold key@example.com\ntheirs a@example.com"; got != want {
		t.Errorf("the branch adds\n%s\nwant\n%s", got, want)
	}
}
