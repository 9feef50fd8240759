package report

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/sandbox"
)

// Verification is what Paddock ran on a session's work. It has no verdict if there is nothing to say.
type Verification struct {
	record.Verification
	// Draft says that Paddock has made the pull request a draft, and Ready that it has undone that.
	Draft, Ready bool
	// Published is the commit as the branch has it.
	Published string
	// Skipped says that the session succeeded with no work for the role's commands, and Unconfined that they had no sandbox.
	Skipped, Unconfined bool
}

func describeVerification(s *record.Session) Verification {
	v := Verification{Verification: s.Verification(), Published: s.VerifiedHead(), Unconfined: s.Role.Sandbox.Mode == sandbox.None}
	v.Skipped = v.Verdict == "" && len(s.Role.Verify) > 0 && record.Succeeded(s.Outcome) && s.Outputs.Recalled == ""
	if s.Outputs.Draft.ID != 0 {
		v.Draft, v.Ready = s.Unverified(), !s.Unverified()
	}
	return v
}

// VerificationBrief returns what a check run says of the verification, for the prompt of a later session.
func VerificationBrief(s Session) string {
	p := page{items: 10, width: 400}
	addVerificationResults(&p, s.Verification)
	addVerificationEvidence(&p, s)
	return p.String()
}

// VerificationDetail returns all that a check run says of the verification, with room for the commands' output.
func VerificationDetail(s Session) string {
	return fit(func(p *page) {
		addVerification(p, s)
		addVerificationEvidence(p, s)
	})
}

// verificationWords is the verdict for a check run's title. It is empty for a role that has no commands.
func verificationWords(s Session) string {
	switch v := s.Verification; {
	case v.Verdict == record.VerifyPassed && v.altered():
		return "verified, with altered tests or commands"
	case v.Verdict == record.VerifyPassed:
		return "verified"
	case v.Verdict == record.VerifyFailed:
		return "verification failed"
	case v.Verdict == record.VerifyFailedLikeBase:
		return "verification fails on the base too"
	case v.Verdict == record.VerifyIncomplete:
		return "not verified"
	default:
		return ""
	}
}

// altered reports whether the change touches what judges it, other than by adding tests.
func (v Verification) altered() bool { return len(v.Survey.Altered())+len(v.Reworked()) > 0 }

// addVerificationLine adds the verdict in one paragraph, for a comment or a pull request.
func addVerificationLine(p *page, s Session) {
	v := s.Verification
	line := verdictText(p, v)
	if v.Verdict == record.VerifyPassed && v.altered() {
		line += " ⚠️ The change also alters tests or the files that define the commands; the check run names them."
	}
	p.add(markdown.Inert(line))
}

// verdictPart is the verdict in a pull request's body.
var verdictPart = regexp.MustCompile(`(?ms)^<!-- paddock:verdict -->\r?$.*?^<!-- paddock:verdict-end -->`)

// addPullVerdict names its commit, since the body stays as it is when somebody else pushes.
func addPullVerdict(p *page, s Session) {
	if v := s.Verification; v.Verdict != "" {
		p.add(Marker("verdict"))
		addVerificationLine(p, s)
		if v.Published != "" && v.Verdict != record.VerifyUnconfigured {
			p.add("That was at commit " + p.code(v.Published[:min(len(v.Published), 12)]) + ".")
		}
		p.add(Marker("verdict-end"))
	}
}

// ReviseVerdict returns the body of a pull request of Paddock's, with a later session's verdict in place of any that it has.
func ReviseVerdict(body string, s Session) string {
	p := page{items: 4, width: 120}
	addPullVerdict(&p, s)
	if revised := verdictPart.ReplaceAllLiteralString(body, strings.TrimSpace(p.String())); len(p.blocks) > 0 && len(revised) <= maxBody {
		return revised
	}
	return body
}

func verdictText(p *page, v Verification) string {
	failed := v.Commands.Failed()
	fails := p.codes(commandTexts(failed)) + " failed on a fresh checkout"
	if len(failed) > 0 && failed[0].Setup {
		fails = "set-up (" + p.code(failed[0].Text) + ") failed on a fresh checkout, so none of the commands ran"
	}
	switch v.Verdict {
	case record.VerifyPassed:
		return "✅ **Verified:** Paddock ran " + p.codes(commandTexts(v.Commands)) + " on a fresh checkout, with no failure."
	case record.VerifyFailed:
		return "❌ **Verification failed:** " + fails + "."
	case record.VerifyFailedLikeBase:
		return "⚠️ **Not verified:** " + fails + ". The base fails in the same way, so that is no sign of a fault in the change."
	case record.VerifyIncomplete:
		return "⚠️ **Not verified** by the role's commands: " + p.text(v.Cause)
	case record.VerifyUnconfigured:
		return "**Nothing was verified:** the role has no `verify` commands, so any word on tests is the agent's own."
	default:
		return ""
	}
}

func commandTexts(commands record.Commands) []string {
	return each(commands, func(c record.Command) string { return c.Text })
}

// addVerification adds what a maintainer needs to know of it, for the top of a check run.
func addVerification(p *page, s Session) {
	addVerificationResults(p, s.Verification)
	if s.Verification.Verdict == record.VerifyUnconfigured {
		addVerifyOffer(p, s.Role, s.Verification.Survey.Suggested)
	}
}

func addVerificationResults(p *page, v Verification) {
	if v.Skipped {
		p.add("**Nothing was verified:** the session had no work to publish, so the role's `verify` commands were not run on this commit.")
	}
	if v.Verdict == "" {
		p.add(roundsText(p, v))
		return
	}
	p.add(verdictText(p, v))
	addFailures(p, v.Commands, p.width)
	p.add(bullets(slices.DeleteFunc([]string{
		comparisonText(p, v), roundsText(p, v), reworkedText(p, v), refusedHostsText(p, v), unconfined(v), draftState(v),
	}, func(line string) bool { return line == "" }))...)
	if v.NewTests != "" {
		addFailures(p, v.TestsOnBase, p.width/2)
	}
	addSurvey(p, v.Survey)
}

// addFailures adds the end of what the first commands that failed had to say.
func addFailures(p *page, commands record.Commands, bytes int) {
	failed := commands.Failed()
	for _, c := range failed[:min(len(failed), p.items, 3)] {
		if c.Output == "" {
			p.add(p.code(c.Text) + " printed nothing (" + p.text(c.Failure) + ").")
			continue
		}
		p.add(p.code(c.Text) + " (" + p.text(c.Failure) + "):")
		addLogEnd(p, c.Output, bytes)
	}
}

// comparisonText says what the base showed, and no more.
func comparisonText(p *page, v Verification) string {
	const (
		tried    = "**With the change's tests on the base's code:** "
		failsNow = tried + "fails without the change, passes with it. "
	)
	baseFails := len(v.OnBase.Failed()) > 0
	switch {
	case v.NewTests == record.PassesEitherWay:
		return "⚠️ " + tried + "they pass either way, or the commands do not run them, so they do not show that the change does anything."
	case v.NewTests == record.FailsWithoutTests:
		return failsNow + "⚠️ The base fails in the same way with its own tests, so this says nothing of the new ones."
	case v.NewTests == record.FailsWithoutChange && baseFails:
		return failsNow + "The base does not pass with its own tests either. The failure below may be that, or only a compile error."
	case v.NewTests == record.FailsWithoutChange && len(v.OnBase) == 0:
		return failsNow + "The base was not run with its own tests, so the failure below may be the base's, or only a compile error."
	case v.NewTests == record.FailsWithoutChange:
		return failsNow + "The failure below may be only a compile error."
	case v.BaseError != "":
		return "⚠️ The base could not be run for comparison: " + p.text(v.BaseError)
	case len(v.TestsOnBase) > 0:
		return "⚠️ The change's tests could not be run on the base's code, since set-up failed there."
	case v.Verdict != record.VerifyFailed:
		return ""
	case len(v.OnBase) == 0 || v.OnBase.TimedOut():
		return "There was no time to see whether the base passes."
	case baseFails:
		return "The base fails too, but not with the same output."
	default:
		return "The base passes."
	}
}

func roundsText(p *page, v Verification) string {
	if len(v.Earlier) == 0 {
		return ""
	}
	last, times := v.Earlier[len(v.Earlier)-1], "once"
	if len(v.Earlier) > 1 {
		times = count(len(v.Earlier), "time")
	}
	sentBack := "Verification failed " + times + " before this (" + p.codes(commandTexts(last.Failed)) + "), and went back to the agent"
	switch {
	case v.Verdict != record.VerifyPassed:
		return sentBack + "."
	case slices.ContainsFunc(v.Earlier, func(round record.FailedRound) bool { return round.Tree == v.Tree }):
		return "⚠️ " + sentBack + ". The same files passed later, so a command is flaky."
	case v.altered():
		return sentBack + ". Its later work passed, but not with the tests and commands as they were."
	default:
		return sentBack + ", which mended it."
	}
}

func reworkedText(p *page, v Verification) string {
	if paths := v.Reworked(); len(paths) > 0 {
		return "⚠️ After a failure, the agent altered or dropped the change's own tests in " + p.codes(paths) + "."
	}
	return ""
}

func unconfined(v Verification) string {
	if v.Unconfined && v.Verdict == record.VerifyPassed {
		return "Mode `none` hides nothing, so the commands could use the agent's workspace, and whatever else it left on the machine."
	}
	return ""
}

func refusedHostsText(p *page, v Verification) string {
	if len(v.Refused) == 0 {
		return ""
	}
	return "The commands were refused " + p.codes(v.Refused) + "."
}

func draftState(v Verification) string {
	switch {
	case v.Draft:
		return "The pull request is a draft until a session's work passes, or a person marks it as ready."
	case v.Ready:
		return "The pull request is no longer a draft."
	default:
		return ""
	}
}

// addSurvey names what the change does to the means by which it is judged.
func addSurvey(p *page, survey record.Survey) {
	altered := slices.DeleteFunc(slices.Clone(survey.TestFiles), func(file record.TestFile) bool { return !file.Altered() })
	if len(altered) > 0 {
		p.add("⚠️ **Existing tests were removed or changed:**")
		p.add(bullets(some(altered, min(p.items, 4*atAGlance), func(file record.TestFile) string { return testFileText(p, file) }))...)
	}
	if len(survey.Definitions) > 0 {
		p.add("⚠️ **The change alters what the commands do,** in " + p.codes(survey.Definitions) + ".")
	}
}

func testFileText(p *page, file record.TestFile) string {
	line := p.code(file.Path) + " was " + string(file.Status)
	if len(file.Removed) > 0 {
		line += "; removed: " + p.codes(file.Removed)
	}
	if len(file.Changed) > 0 {
		line += "; changed: " + p.codes(file.Changed)
	}
	return line
}

func addVerifyOffer(p *page, role, suggested string) {
	offer := "To have Paddock run the tests, add this to `.github/paddock.yml`"
	if suggested == "" {
		offer += ", with the repository's test command:"
	} else {
		offer += ". The command is a guess from the repository's files, and was not run:"
	}
	p.add(offer)
	p.add(markdown.Block("yaml", "roles:\n  "+markdown.Truncate(role, p.width)+":\n    verify: ["+strconv.Quote(cmp.Or(suggested, "make test"))+"]"))
}

// addVerificationEvidence adds every run, for a check run's text.
func addVerificationEvidence(p *page, s Session) {
	v := s.Verification
	if len(v.Commands) == 0 {
		return
	}
	p.add("### Verification")
	p.add("The work was commit " + p.code(v.Commit) + ", with the tree " + p.code(v.Tree) + ". The base was " + p.code(v.Base) + ".")
	type row struct {
		on string
		record.Command
	}
	var rows []row
	add := func(on string, commands record.Commands) {
		for _, c := range commands {
			rows = append(rows, row{on, c})
		}
	}
	add("the work", v.Commands)
	add("the base, with the work's tests", v.TestsOnBase)
	add("the base", v.OnBase)
	for i, round := range v.Earlier {
		add("the work after try "+strconv.Itoa(i+1), round.Failed)
	}
	table(p, []string{"Command", "On", "Time", "Result"}, rows, func(r row) []string {
		return []string{p.code(r.Text), r.on, r.Duration.Round(100 * time.Millisecond).String(), p.text(cmp.Or(r.Failure, "passed"))}
	})
	if files := v.Survey.TestFiles; len(files) > 0 {
		p.add("The change has " + count(v.Survey.TestFileCount, "test file") + ": " +
			strings.Join(some(files, p.items, func(file record.TestFile) string { return p.code(file.Path) + " (" + string(file.Status) + ")" }), ", ") + ".")
	}
	if rows = slices.DeleteFunc(rows, func(r row) bool { return r.Output == "" }); len(rows) > 0 {
		p.fold("The commands' output", func() {
			for _, r := range rows[:min(len(rows), p.items)] {
				p.add(p.code(r.Text) + " on " + r.on + ":")
				addLogEnd(p, r.Output, 4*p.width)
			}
		})
	}
}
