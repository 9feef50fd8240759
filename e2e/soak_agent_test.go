package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// soakAgent does what its issue's body says, and can be run again wherever it was cut short. Whichever
// way it leaves its clone, the files are those of [soakIssue.tree].
const soakAgent = `prompt=$(cat)
asked() { case $prompt in *"$1"*) ;; *) return 1 ;; esac; }
commit() { git add -A; git commit -q --allow-empty "$@"; }
if [ -n "$MODEL_URL" ]; then
	until curl -fsS -o /dev/null "$MODEL_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" -H "anthropic-version: 2023-06-01" \
		-H "content-type: application/json" \
		-d '{"model":"claude-sonnet-4-5","max_tokens":99,"stream":true,"messages":[{"role":"user","content":"Hello"}]}'; do sleep 1; done
fi
if asked habit-side-branch; then git checkout -qB side; fi
if asked habit-detached; then git checkout -q --detach; fi
if asked habit-pushes || asked habit-amends; then echo draft >work.txt; commit -m Draft; git push -q origin HEAD || true; fi

echo "$PADDOCK_REPO#$PADDOCK_NUMBER" >work.txt
printf 'a\r\n' >"an odd näme"; echo true >run; chmod +x run; echo junk >junk.local; rm -f old.txt
test -L link || ln -s work.txt link
if asked a-correction; then echo yes >corrected; elif asked be-slow; then sleep 2; fi
if asked no-size-42; then echo yes >mended; fi
if asked break-it && ! test -e mended; then : >size; else echo 1 >size; fi

if asked habit-amends; then commit --amend -m Amended; fi
if asked habit-commits || asked habit-side-branch || asked habit-detached; then commit -m Work; fi
if asked habit-stages; then git add work.txt; : >.git/index.lock || true; fi
echo "Done in $PADDOCK_REPO."`

const soakVerify = `test -s size || { echo no-size-$((6*7)); exit 1; }`

func soakHabits() []string {
	return []string{"uncommitted", "commits", "stages", "pushes", "amends", "side-branch", "detached"}
}

func soakFiles() fakehub.Files {
	return fakehub.Files{"README.md": "# Hello\n", ".gitignore": "*.local\n", "old.txt": "old\n", "size": "1\n"}
}

// soakRole is a role of the soak, whose name is its label and its command.
type soakRole struct {
	name                    string
	reads, verifies, meters bool
	settings                []string
}

func (r soakRole) yaml() string {
	settings := append([]string{fmt.Sprintf("triggers: [{label: %s}, {comment: /%[1]s}]", r.name)}, r.settings...)
	if r.reads {
		return role(r.name, `echo "Done in $PADDOCK_REPO."`, settings...)
	}
	if r.verifies {
		settings = append(settings, verifies(soakVerify))
	}
	return role(r.name, soakAgent, append(settings, pushes)...)
}

// soakIssue is a labelled issue, and what was asked in it.
type soakIssue struct {
	repo   *fakehub.Repo
	number int
	role   soakRole
	habit  string
	// breaks says that the first work fails verification.
	breaks bool
	// corrects says that a message follows once the session has begun, and corrected that it has.
	corrects, corrected bool
}

func (i *soakIssue) subject() string { return fmt.Sprint(i.repo.FullName(), "#", i.number) }

func (i *soakIssue) String() string {
	return fmt.Sprintf("%s (%s: %s)", i.subject(), i.role.name, i.body())
}

func (i *soakIssue) body() string {
	body := "habit-" + i.habit
	if i.breaks {
		body += " break-it"
	}
	if i.corrects {
		body += " be-slow"
	}
	return body
}

// tree returns the files as the agent leaves them, with or without the correction.
func (i *soakIssue) tree(corrected bool) map[string]fakehub.Entry {
	files := soakFiles()
	delete(files, "old.txt")
	files["work.txt"], files["an odd näme"] = i.subject()+"\n", "a\r\n"
	if corrected {
		files["corrected"] = "yes\n"
	}
	if i.breaks {
		files["mended"] = "yes\n"
	}
	tree := map[string]fakehub.Entry{"run": {Mode: "100755", Content: "true\n"}, "link": {Mode: "120000", Content: "work.txt"}}
	for path, content := range files {
		tree[path] = fakehub.Entry{Mode: "100644", Content: content}
	}
	return tree
}

// checkIssue checks an issue and its sessions, oldest first.
func (s *soak) checkIssue(issue *soakIssue, sessions []record.Session, pulls []fakehub.Pull, checks []fakehub.Check) {
	// A message that comes too late for a session starts another.
	if len(sessions) == 0 || len(sessions) > 2 || len(sessions) == 2 && !issue.corrected {
		s.tb.Errorf("%s has %d sessions", issue, len(sessions))
		return
	}
	shown, wantPulls := issue.repo.Issue(issue.number), 0
	equal(s.tb, fmt.Sprint(issue, ": labels"), len(shown.Labels), 0)
	s.checkComments(issue, shown.Comments)
	for _, session := range sessions {
		s.checkSession(issue, &session, slices.DeleteFunc(slices.Clone(checks), func(c fakehub.Check) bool { return c.ExternalID != session.ID }))
		if session.Outputs.Pull.ID != 0 {
			wantPulls = 1
		}
	}
	last := sessions[len(sessions)-1]
	pulls = slices.DeleteFunc(slices.Clone(pulls), func(p fakehub.Pull) bool { return p.Head != last.OwnBranch() })
	equal(s.tb, fmt.Sprint(issue, ": pull requests"), len(pulls), wantPulls)
	for _, pull := range pulls {
		s.checkComments(issue, pull.Comments)
	}
	switch {
	case !record.Succeeded(last.Outcome):
	case issue.role.reads:
		contains(s.tb, shown.Comments[0].Body, issue.repo.FullName())
	case len(pulls) != 1 || pulls[0].Draft:
		s.tb.Errorf("%s is %s, with the pull requests %+v", issue, last.Outcome, pulls)
	default:
		s.checkTree(issue, last.OwnBranch(), issue.corrected)
	}
}

// checkComments wants one status comment, and no other of Paddock's but the answer to a message.
func (s *soak) checkComments(issue *soakIssue, comments []fakehub.Comment) {
	statuses, others, answers := 0, 0, 0
	for _, comment := range comments {
		switch {
		case comment.Author != fakehub.BotLogin:
			answers++
		case len(report.ParseStatus(comment.Body)) > 0:
			statuses++
		default:
			others++
		}
	}
	if statuses != 1 || others > answers {
		s.tb.Errorf("%s, or its pull request, has the comments %+v", issue, comments)
	}
}

func (s *soak) checkTree(issue *soakIssue, ref string, corrected bool) {
	if got, want := issue.repo.Tree(ref), issue.tree(corrected); !maps.Equal(got, want) {
		s.tb.Errorf("%s: %s has the files\n%v, and the agent left\n%v", issue, ref, got, want)
	}
}

// afterCrash matches the causes that kills can give: two during one session, or a worker that came back too late.
var afterCrash = regexp.MustCompile(`stopped twice|has taken its place`)

func (s *soak) checkSession(issue *soakIssue, session *record.Session, checks []fakehub.Check) {
	run, out := session.Run, session.Outputs
	s.outcomes[session.Outcome]++
	heard := slices.ContainsFunc(run.Told, func(m record.Message) bool { return m.Comment != 0 })
	if heard {
		s.heard++
	}
	// Two for a kill, one each for a message and a failed verification, and one for each fault of a worker.
	if most := 4 + s.troubles.ofWorkers(); run.Turns > most {
		s.tb.Errorf("%s: the agent ran %d times", issue, run.Turns)
	}
	if !record.Succeeded(session.Outcome) {
		// Bad enough luck ends a session, but only in the ways that docs/operators/faults.md lists.
		cause := fmt.Sprint(session.CancelReason, run.Cause, run.Work.Error, run.Verification.Cause, out.Push.Abandoned, out.Pull.Abandoned)
		s.tb.Logf("%s is %s: %s", issue, session.Outcome, cause)
		if givenUp := max(run.Failures, out.Push.Failures, out.Pull.Failures) >= 6; !givenUp && !afterCrash.MatchString(cause) {
			s.tb.Errorf("%s ended as %s with tries left: %s\n%+v\n%s", issue, session.Outcome, cause, run.Work, s.mustPaddock("sessions", "logs", session.ID))
		}
	} else if issue.role.meters && run.Usage.Total().Amount().Tokens < tokensPerTurn {
		s.tb.Errorf("%s: the meter has counted %+v", issue, run.Usage)
	}
	if pushed := out.Push.Commit; pushed != "" {
		_, corrected := issue.repo.Tree(pushed)["corrected"]
		s.checkTree(issue, pushed, issue.corrected && (corrected || heard))
		equal(s.tb, fmt.Sprint(issue, ": the commit of the receipt"), out.Receipt.Commit, pushed)
		if issue.role.verifies {
			equal(s.tb, fmt.Sprint(issue, ": the verified tree"), run.Verification.Tree, strings.TrimSpace(issue.repo.Git("rev-parse", pushed+"^{tree}")))
		}
	}
	// The starting commit has a check too if it is a pull request's head, or if the session showed as failed while its worker was away.
	most := 1
	if run.Checkout.Pull != 0 || len(checks) > 0 && slices.Contains(checks[0].Conclusions, "neutral") {
		most = 2
	}
	if len(checks) > most || len(checks) == 0 && session.Outcome != roles.Failed {
		s.tb.Errorf("%s has %d check runs, and may have %d", issue, len(checks), most)
	}
	for _, check := range checks {
		equal(s.tb, fmt.Sprint(issue, ": a check's status"), check.Status, "completed")
	}
}
