package workspace_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var randomSessions = flag.Int("sessions", 24, "how many random sessions to run") //nolint:gochecknoglobals // A flag is declared before the tests run.

// Every edit writes a word of its own, $W, by which it can be found anywhere.
var word = regexp.MustCompile(`word\d+\b`)

// plainSteps never keep work from being published.
func plainSteps() []string {
	return []string{`put file$N $W`, `put file$N $W; save $N`, `sed -i "50s/.*/$W/" README; save $N`, `git worktree add -q --detach wt$N`}
}

func riskySteps() []string {
	return []string{
		`sed -i "1s/.*/$W/" README`, `sed -i "1s/.*/$W/" README; save $N`, `git add -A`, `discard rm -f $(ls file* | head -n 1)`,
		`go_to origin/main`, `go_to $B`, `go_to -`, `go_to --detach`, `go_to --detach HEAD~`, `go_to -b side$N`, `go_to -b side$N origin/main`,
		`git merge origin/main`, `git merge --squash origin/main`, `git merge $(side)`, `git merge --abort`,
		`git rebase origin/main`, `git rebase $(side)`, `git rebase --abort`, `git add -A; git rebase --continue`,
		`git cherry-pick $(side)`, `discard git revert --no-edit HEAD`, `git bisect start HEAD HEAD~2`,
		`git commit --amend -m amended$N`, `git commit -a --amend --no-edit`, `discard git reset --hard HEAD~`, `git reset --soft HEAD~`,
		`git stash`, `git stash -u`, `git stash pop`, `git stash apply`,
		`git worktree add -q wt$N && put wt$N/file$N $W`, `git worktree add -q wt$N && (cd wt$N; put file$N $W; save $N)`,
	}
}

// stepHelpers keep what the clone itself forgets: commits that HEAD left, and words that were removed on purpose.
const stepHelpers = `set +e; exec >/dev/null 2>&1; : >../left; : >../discarded
	side() { git for-each-ref --format='%(refname)' refs/heads/side* | tail -n 1; }
	words() { cat README file* | grep -o 'word[0-9]*' | sort -u; }
	discard() { words >../before; "$@"; words | comm -23 ../before - >>../discarded; }
	go_to() {
		was=$(git symbolic-ref -q HEAD >/dev/null || git reflog -1 --format='%H %gs' | grep ' commit' | cut -c-40)
		git checkout "$@" && [ "$was" != "$(git rev-parse HEAD)" ] && echo $was >>../left
	}
`

// listLiveWords prints the words that the agent has left anywhere.
const listLiveWords = `set +e
	for commit in HEAD $(git for-each-ref --format='%(objectname)' refs/heads) $(cat ../left) $(git stash list --format='%H %H^3'); do
		git grep -h word $commit -- 2>/dev/null
	done
	grep -rh --exclude=.git --exclude-dir=.git word .; true`

func wordsIn(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(word.FindAllString(text, -1))))
}

func missing(want, have []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(w string) bool { return slices.Contains(have, w) })
}

// Whatever an agent does with git, its work is published exactly, or is kept and has a finding. The
// test knows nothing of the rule: it follows words through the clone, the bundle and the remote.
func TestRandomSessions(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs thousands of git commands")
	}
	t.Parallel()
	for seed := range uint64(*randomSessions) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			pull, upstream := pick("", ownPull, personsPull), pick("", mainMoves, mainConflicts)
			var script strings.Builder
			plain := true
			for n := range 2 + random.IntN(8) {
				step := pick(plainSteps()...)
				if random.IntN(5) < 3 {
					step, plain = pick(riskySteps()...), false
				}
				fmt.Fprintf(&script, "N=%d W=word%[1]d; %s\n", n, step)
			}
			t.Logf("pull: %s\nupstream: %s\n%s", pull, upstream, &script)

			w := newWorld(t, "")
			c := w.start(pull, upstream)
			w.sh(c.Dir, asBot+"B="+branch+"; "+stepHelpers+script.String()+"true")
			live := wordsIn(w.sh(c.Dir, listLiveWords))
			wanted := missing(live, wordsIn(string(w.read(c.Dir+"/../discarded"))))
			status := w.sh(c.Dir, "git status")

			collected, bundle := w.collect(c)
			var exported []string
			if collected.Bundled {
				exported = wordsIn(w.export(bundle))
			}
			if lost := missing(wanted, exported); len(lost) > 0 {
				t.Errorf("%v cannot be exported: %+v", lost, collected)
			}
			work := w.publish(c, &collected, bundle)
			green := len(collected.Held)+len(collected.Omitted) == 0
			t.Logf("pushed %v, green %v: %+v", work != nil, green, collected)
			if plain && !green {
				t.Error("plain work has findings")
			}
			if len(collected.Held) == 0 && regexp.MustCompile(`You are currently|Unmerged paths|still merging`).MatchString(status) {
				t.Errorf("the work is not held, though git says:\n%s", status)
			}
			if work == nil {
				return
			}

			// Nobody's commits are dropped or copied, and nothing is published that the agent did not leave.
			const theirs = "git log --format='%H %s' --author=a@example.com "
			if extra := w.sh(w.bare, theirs+branch+" ^main ^"+c.Start); pull != personsPull && extra != "" {
				t.Errorf("the branch has copies of a person's commits: %s", extra)
			}
			if dropped := w.sh(w.bare, theirs+c.Start+" ^"+branch); dropped != "" {
				t.Errorf("a person's commits were dropped: %s", dropped)
			}
			published := w.sh(w.bare, "git grep -h '' "+branch+" || true; git ls-tree --name-only "+branch)
			if extra := missing(wordsIn(published), live); len(extra) > 0 || strings.Contains(published, "<<<<<<<") || strings.Contains(published, "\nwt") {
				t.Errorf("%v, markers or a worktree were published:\n%s", extra, published)
			}
			if !strings.Contains(script.String(), "discard") && pull != "" && !strings.Contains(published, "\nold") {
				t.Error("the branch's earlier file is gone")
			}
			if lost := missing(wanted, wordsIn(w.sh(w.bare, "git log -m -p "+branch))); green && len(lost) > 0 {
				t.Errorf("%v are not published, and there is no finding", lost)
			}
			// An agent that ends on its branch, having worked nowhere else, gets exactly its files.
			stayed := strings.HasPrefix(status, "On branch "+branch+"\n") && !regexp.MustCompile(`side|wt\$N/|cd wt`).MatchString(script.String())
			if stayed {
				want := w.sh(c.Dir, "rm -rf wt*; git add -A; git write-tree")
				if got := w.sh(w.bare, "git rev-parse "+branch+"^{tree}"); got != want {
					t.Errorf("the published tree is %s, and the agent's %s", got, want)
				}
			}
		})
	}
}
