package report

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

// VerifiedReceipt returns what a receipt says, for a terminal.
func VerifiedReceipt(r receipt.Verified) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Good signature for commit %s, and for no other.\n\n", r.Commit())
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, fact := range ReceiptFacts(r) {
		fmt.Fprintf(w, "%s\t%s\n", fact.Label, fact.Value)
	}
	_ = w.Flush() // a strings.Builder cannot fail
	return b.String()
}

// Fact is one thing that a receipt says, as plain text with no invisible character.
type Fact struct{ Label, Value string }

// ReceiptFacts returns what a receipt says of its commit.
func ReceiptFacts(r receipt.Verified) (facts []Fact) {
	line := func(wanted bool, label string, values ...string) {
		if wanted {
			facts = append(facts, Fact{label, markdown.Visible(joinPresent(", ", values...))})
		}
	}
	p := r.Predicate
	line(true, "Repository", p.Repository, "branch "+p.Branch)
	line(true, "Built on", p.Start)
	line(p.InheritedFrom != "", "Begun by", "session "+p.InheritedFrom, "which this receipt does not describe")
	line(p.BaseMerged, "Then merged", baseMerged)
	line(true, "Verification", verificationInWords(p.Verification)...)
	line(len(p.Verification.Altered) > 0, "Tests or commands altered", p.Verification.Altered...)
	line(len(p.Verification.Reworked) > 0, "Tests altered after a failure", p.Verification.Reworked...)
	line(true, "Session", p.Session, fmt.Sprint("on #", p.Number))
	line(true, "Requested by", p.Requester)
	line(len(p.SteeredBy) > 0, "Steered by", p.SteeredBy...)
	line(p.Approver != "", "Approved by", p.Approver)
	line(p.Forced, "Forced", "the operator had it pushed", "after the agent's run ended as "+string(p.Agent.Outcome))
	line(true, "Role", p.Role.Name, "sha256:"+p.Role.Digest.SHA256)
	line(true, "Agent", string(p.Agent.Kind), cmp.Or(strings.Join(modelNames(p.Agent.Kind, p.Cost.Models), ", "), p.Agent.Model), cost(p.Cost.USD))
	line(true, "Sandbox", string(p.Sandbox.Posture.Mode)+" mode", breadth(p.Sandbox.Posture), probeVerdict(p.Sandbox.Probes))
	line(p.Sandbox.Grant.By != "", "Also allowed", strings.Join(p.Sandbox.Grant.Hosts, ", "), "by "+p.Sandbox.Grant.By)
	line(true, "Decision log", cmp.Or(p.Decisions.SHA256, "deleted before the push"))
	line(true, "Signed", p.Signed.Format(time.RFC3339), "with the key "+r.KeyID)
	return facts
}

func verificationInWords(v receipt.Verification) []string {
	words := func(name string) string { return strings.ReplaceAll(name, "-", " ") }
	parts := []string{words(string(v.Verdict))}
	if len(v.Commands) > 0 {
		parts[0] += " (" + strings.Join(each(v.Commands, func(c receipt.Command) string { return c.Text }), "; ") + ")"
	}
	if v.EarlierFailures > 0 {
		parts = append(parts, "after "+count(v.EarlierFailures, "failure"))
	}
	if v.NewTests != "" {
		parts = append(parts, "its tests on the base: "+words(string(v.NewTests)))
	}
	return parts
}

const baseMerged = "GitHub would not take the work without the base's new workflows, so Paddock merged the base into it, after any verification or approval"

// Receipt is a session's, and is zero if it has none.
type Receipt struct {
	Commit, KeyID string
	// Envelope may be left out.
	Envelope string
}

// coverageText says which commit Paddock vouches for.
func coverageText(p *page, s Session) string {
	switch {
	case s.Receipt.Commit != "":
		return "signed for commit " + p.code(s.Receipt.Commit) + " alone; a later push by anybody else is not covered"
	case s.finished() && s.Work.Unchanged && s.OnPull, s.Work.Pushed && s.Work.Changes.Commit == "":
		return "none from this session, which has no push of its own to vouch for"
	default:
		return ""
	}
}

func addReceipt(p *page, s Session) {
	if r := s.Receipt; r.Commit != "" {
		p.add("### Receipt")
		p.add("Signed with the key " + p.code(r.KeyID) + ". The operator can print the receipt with " + p.code("paddock receipt show "+s.ID) +
			" and the public key with `paddock receipt key`. Anybody can then check it:")
		p.add(markdown.Block("sh", "paddock receipt verify receipt.json --key paddock.pem --commit "+markdown.Truncate(r.Commit, 64)))
	}
}

// withEnvelope adds the receipt itself to a check run's text, if that has room to spare. A part of it would be of no use.
func withEnvelope(text, envelope string) string {
	if envelope == "" || len(text)+len(envelope) > maxBody {
		return text
	}
	var p page
	p.fold("receipt.json", func() { p.add(markdown.Block("json", envelope)) })
	if whole := text + "\n" + p.String(); len(whole) <= maxBody {
		return whole
	}
	return text
}
