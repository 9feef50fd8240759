package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// atAGlance is the most entries in a list that is meant to be read in passing.
const atAGlance = 5

// status says in a few plain words where a session stands.
func status(s Session) string {
	if s.status != "" {
		return s.status
	}
	switch s.Outcome {
	case "":
		if s.Started {
			return "Running"
		}
		return "Queued"
	case roles.PROpened:
		return "Opened a pull request"
	case roles.PRUpdated:
		return "Updated the pull request"
	case roles.NeedsHuman:
		return "Needs a person"
	case roles.Done:
		if s.Work.Unchanged {
			return "Done, with no change"
		}
		return "Done"
	default:
		return capitalised(strings.ReplaceAll(string(s.Outcome), "-", " "))
	}
}

// addHeadline adds the outcome, the duration, the cost and the links.
func addHeadline(p *page, s Session, inCheck bool) {
	parts := []string{"**" + p.text(status(s)) + "**"}
	if s.Work.Pull > 0 {
		parts[0] += " " + reference(s.Work.Pull, s.Links.Pull)
	}
	role := p.code(s.Role)
	if inCheck && s.Number > 0 && s.Number != s.Work.Pull {
		role += " on " + reference(s.Number, s.Links.Subject)
	}
	parts = append(parts, role)
	if s.finished() && s.Duration > 0 {
		parts = append(append(parts, duration(s.Duration)), usageParts(p, s)...)
	}
	if inCheck {
		parts = append(parts, "session "+p.code(s.ID))
	}
	p.add(strings.Join(parts, " · "))
}

// usageParts words the cost and the tokens, and what is uncertain about them.
func usageParts(p *page, s Session) []string {
	parts := []string{cost(s.CostUSD)}
	if len(s.Unpriced) > 0 {
		parts[0] += ", since " + p.code("prices") + " lacks " + p.codes(s.Unpriced)
	}
	if s.ChargedUSD > 0 {
		parts = append(parts, cost(&s.ChargedUSD)+" charged to the budgets for what is unknown")
	}
	if s.Tokens > 0 {
		parts = append(parts, count(s.Tokens, "model token"))
	}
	if s.Estimated {
		parts[len(parts)-1] += ", partly estimated"
	}
	if len(s.Unmetered) > 0 {
		parts = append(parts, p.codes(s.Unmetered)+" neither guarded nor metered")
	}
	return parts
}

func reference(number int, url string) string { return link("#"+strconv.Itoa(number), url) }

// link leaves out an address that is too long to be a real one.
func link(label, url string) string {
	if len(url) > 1000 {
		return label
	}
	return markdown.Link(label, url)
}

func duration(d time.Duration) string {
	switch seconds := int(d.Round(time.Second).Seconds()); {
	case d < time.Second:
		return "under 1 s"
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%d h %d min", seconds/3600, seconds%3600/60)
	}
}

func cost(usd *float64) string {
	switch {
	case usd == nil:
		return "cost unknown"
	case *usd > 0 && *usd < 0.01:
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", *usd)
}

// addTrouble adds what went wrong and what to do about it.
func addTrouble(p *page, s Session) {
	if cause := strings.TrimSpace(s.Cause); strings.Contains(cause, "\n") {
		p.add(markdown.Block("", markdown.Truncate(cause, 4*p.width)))
	} else if cause != "" {
		p.add("Why: " + p.text(cause))
	}
	addSetupTrouble(p, s.Setup)
	for _, server := range s.FailedServers {
		p.add("⚠️ **The MCP server** " + p.code(server.Name) + " **did not start**, so the agent lacked its tools:")
		addLogEnd(p, server.Reason, 2*p.width)
	}
	if missed := s.MissedImages; missed.Count > 0 {
		p.add("⚠️ **The agent did not get " + count(missed.Count, "image") + ":**")
		p.add(bullets(some(missed.Reasons, p.items, p.text))...)
	}
	if s.ReadOnly != "" {
		p.add("This session is read-only: " + p.text(s.ReadOnly))
	}
	if len(s.Unwritten) > 0 {
		p.add("**Not everything could be written to GitHub:**")
		p.add(bullets(some(s.Unwritten, min(p.items, atAGlance), p.text))...)
	}
	addWork(p, s)
}

// addWork adds what became of changes that were not simply published.
func addWork(p *page, s Session) {
	w := s.Work
	if len(w.Omitted) > 0 {
		p.add("**Not all that the agent left can be published.** The changes leave out:")
		addFindings(p, w.Omitted)
	}
	switch {
	case len(w.Held) > 0:
		p.add("**The changes were held back** because of:")
		addFindings(p, w.Held)
		if !w.Unchanged {
			p.add("They are kept. The operator can save them for review with " + sessionCommand(p, "export", s.ID) + ".")
		}
	case w.Preview != nil && w.Stopped:
		p.add("**The changes are not published, because they go on from work that was stopped.** Anyone with write access can read them in the check run and press **" +
			PublishButton + "** there, or write `/paddock continue`.")
	case w.Preview != nil && len(w.Omitted) > 0:
		p.add("**The rest is held back until a person approves it.** Anyone with write access can read it in the check run and press **" +
			PublishButton + "** there. The operator can save all that was kept with " + sessionCommand(p, "export", s.ID) + ".")
	case w.Preview != nil:
		p.add("**The changes wait for approval.** Once pushed they run in this repository's CI, with any secrets that it has. " +
			"Anyone with write access can read them in the check run and press **" + PublishButton + "** there.")
	case s.CI.PullWithheld:
		p.add("**The branch " + p.code(w.Branch) + " has earlier work and no pull request.** Opening one starts CI, so that is left to a person who has read it.")
	case w.Unpublished != "":
		p.add("**The changes could not be published:** " + p.text(w.Unpublished))
		p.add("They are kept. The operator can try again with " + sessionCommand(p, "publish", s.ID) +
			", or save them as a git bundle with " + sessionCommand(p, "export", s.ID) + ".")
	case w.Pushed && w.Pull == 0:
		p.add("The changes are on the branch " + p.code(w.Branch) + ".")
	}
	addGate(p, s)
	if w.WorkspaceKept {
		p.add("For what no bundle could take, the workspace is kept in the worker's data directory, under " + p.code("sessions/"+s.ID) + ".")
	}
}

func addFindings(p *page, findings []workspace.Finding) {
	p.add(bullets(some(findings, min(p.items, 4*atAGlance), func(f workspace.Finding) string {
		if f.Path == "" {
			return p.text(f.Detail)
		}
		return p.code(f.Path) + ": " + p.text(f.Detail)
	}))...)
}

func sessionCommand(p *page, verb, id string) string {
	return p.code("paddock sessions " + verb + " " + id)
}

// addQuote adds the agent's own words.
func addQuote(p *page, text string, links markdown.Hosts) { p.add(links.Prose(text, 12*p.width)) }
