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
	line := func(wanted bool, label string, values ...string) {
		if wanted {
			fmt.Fprintf(w, "%s\t%s\n", label, markdown.Visible(joinPresent(", ", values...)))
		}
	}
	p := r.Predicate
	line(true, "Repository", p.Repository, "branch "+p.Branch)
	line(true, "Built on", p.Start)
	line(p.BaseMerged, "Then merged", baseMerged)
	line(true, "Session", p.Session, fmt.Sprint("on #", p.Number))
	line(true, "Requested by", p.Requester)
	line(p.Approver != "", "Approved by", p.Approver)
	line(p.Forced, "Forced", "the operator had it pushed", "after the agent's run ended as "+string(p.Agent.Outcome))
	line(true, "Role", p.Role.Name, "sha256:"+p.Role.Digest.SHA256)
	line(true, "Agent", string(p.Agent.Kind), p.Agent.Model, cost(p.Cost.USD))
	line(true, "Sandbox", string(p.Sandbox.Posture.Mode)+" mode", breadth(p.Sandbox.Posture), probeVerdict(p.Sandbox.Probes))
	line(p.Sandbox.Grant.By != "", "Also allowed", strings.Join(p.Sandbox.Grant.Hosts, ", "), "by "+p.Sandbox.Grant.By)
	line(true, "Decision log", cmp.Or(p.Decisions.SHA256, "deleted before the push"))
	line(true, "Signed", p.Signed.Format(time.RFC3339), "with the key "+r.KeyID)
	_ = w.Flush() // a strings.Builder cannot fail
	return b.String()
}

const baseMerged = "GitHub would not take the work without the base's new workflows, so Paddock merged the base into it, after any verification or approval"
