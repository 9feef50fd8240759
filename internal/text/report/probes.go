package report

import (
	"slices"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/sandbox"
)

// splitProbes separates the probes that contradict the posture from those that bear it out.
func splitProbes(probes []sandbox.Probe) (contradicting, confirming []sandbox.Probe) {
	for _, probe := range probes {
		if probe.Observed == probe.Expected {
			confirming = append(confirming, probe)
		} else {
			contradicting = append(contradicting, probe)
		}
	}
	return contradicting, confirming
}

// probeVerdict sums the probes up. It says who made the attempts, lest they be taken for the agent's,
// and counts those that succeeded even when that was expected.
func probeVerdict(probes []sandbox.Probe) string {
	if len(probes) == 0 {
		return ""
	}
	if contradicting, _ := splitProbes(probes); len(contradicting) > 0 {
		return "❌ " + number(len(contradicting)) + " of " + number(len(probes)) +
			" contradicted the sandbox's description, so the agent was not started"
	}
	succeeded := 0
	for _, probe := range probes {
		if probe.Observed != sandbox.Blocked {
			succeeded++
		}
	}
	tried := "Paddock first tried " + count(len(probes), "harmless escape") + " itself; "
	if succeeded == 0 {
		return tried + "all were blocked"
	}
	return tried + "⚠️ " + number(succeeded) + " succeeded, as this role allows"
}

func addProbes(p *page, probes []sandbox.Probe, traffic []policy.Tally) {
	if len(probes) == 0 {
		return
	}
	contradicting, confirming := splitProbes(probes)
	detail := func() {
		header := []string{"Attempt", "Expected", "Observed", "Evidence"}
		table(p, header, slices.Concat(contradicting, confirming), func(probe sandbox.Probe) []string {
			observed := p.text(string(probe.Observed))
			if probe.Observed != probe.Expected {
				observed = "❌ **" + observed + "**"
			}
			return []string{p.text(probe.Name), p.text(string(probe.Expected)), observed, p.text(probe.Detail)}
		})
		if len(traffic) > 0 {
			p.add("The probes' own traffic, which is not counted as the agent's:")
			addTallies(p, traffic)
		}
	}
	p.add("### Probes")
	if len(contradicting) > 0 {
		detail()
		return
	}
	p.fold("What Paddock tried from inside this sandbox before the agent started", detail)
}
