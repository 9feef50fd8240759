package report

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	ciCaveat   = "This role can push. Its branch runs in the repository's CI, outside any sandbox of Paddock's."
	noExposure = "no secret, no token that can write and no self-hosted runner"
)

// CI is what a session's branch meets in the repository's CI.
type CI struct {
	// Read is false if Paddock has not looked.
	Read      bool
	Exposures ci.Exposures
	// Gated says that the exposures make the work wait, and PullWithheld that they keep a pull request from being opened.
	Gated, PullWithheld bool
	// Accept is the role's accept_ci.
	Accept []string
}

// addCIPosture adds what the branch meets outside the sandbox.
func addCIPosture(p *page, s Session) {
	switch exposures := s.CI.Exposures; {
	case len(exposures) > 0:
		p.add("This role's branch runs in the repository's CI, outside any sandbox of Paddock's, where it may meet:")
		addExposures(p, exposures)
	case s.CI.Read:
		p.add(ciCaveat + " Paddock found " + noExposure + " that it would meet there.")
	case s.mayPush():
		p.add(ciCaveat)
	}
}

func addExposures(p *page, exposures ci.Exposures) {
	p.add(bullets(some(exposures, min(p.items, 4*atAGlance), func(e ci.Exposure) string {
		line := p.code(e.Name) + ", " + p.text(e.What)
		if e.Job != "" {
			line += ", in the job " + p.code(e.Job) + " of " + p.code(e.File) + " on " + p.code(e.Event)
		}
		if e.Route != "" {
			line += ", which " + p.text(e.Route)
		}
		if e.Accepted {
			line += " (accepted)"
		}
		return line
	}))...)
}

// addGate adds why work waits for a person because of CI, and how the repository is asked only once.
func addGate(p *page, s Session) {
	if !s.CI.PullWithheld && (!s.CI.Gated || s.Work.Preview == nil) {
		return
	}
	unaccepted := s.CI.Exposures.Unaccepted()
	p.add("In CI the branch's code would meet:")
	addExposures(p, unaccepted)
	where := "`.github/paddock.yml` on the default branch"
	if s.Mode.Name == sandbox.None {
		where = "the operator's file"
	}
	yaml := acceptYAML(s.Role, s.CI.Accept, unaccepted)
	if len(yaml) > maxAdvice {
		p.add("To let this role's later work meet these without approval, add their names to its `accept_ci` in " + where + ".")
		return
	}
	intro := "To let this role's later work meet these without approval, merge this into " + where + "."
	if len(s.CI.Accept) > 0 {
		intro += " The list replaces the role's present one, so it repeats those entries."
	}
	p.add(intro)
	p.add(markdown.Block("yaml", yaml))
	if slices.Contains(unaccepted.Names(), ci.DefaultToken) {
		p.add("Rather than accept `" + ci.DefaultToken + "`, you can give that workflow `permissions: {contents: read}`.")
	}
}

// acceptYAML returns a roles file in which a role accepts the exposures, besides what it accepts already.
func acceptYAML(role string, accepted []string, exposures ci.Exposures) string {
	yaml := "roles:\n  " + scalar(role) + ":\n    accept_ci:\n"
	entries := each(slices.Concat(accepted, exposures.Names()), func(name string) string { return "      - " + scalar(name) + "\n" })
	return yaml + strings.Join(entries, "")
}

// Forecast is what a role's branch would meet in one repository's CI.
type Forecast struct {
	// Where is the repository or the directory that was read.
	Where     string       `json:"where"`
	Exposures ci.Exposures `json:"exposures"`
	// Waits says that the role's work would need approval.
	Waits bool `json:"waits"`
	// Accept is the YAML with which it would not, if there is any.
	Accept string `json:"accept,omitempty"`
}

// NewForecast returns the forecast for a role whose branch has the exposures.
func NewForecast(where string, role roles.Role, exposures ci.Exposures) *Forecast {
	f := &Forecast{Where: where, Exposures: append(ci.Exposures{}, exposures...), Waits: role.Publish == roles.OnApproval}
	if record.Gates(role, exposures) {
		f.Waits, f.Accept = true, acceptYAML(role.Name, role.AcceptCI, exposures.Unaccepted())
	}
	return f
}

// String returns the forecast for a terminal.
func (f *Forecast) String() string {
	var b strings.Builder
	if len(f.Exposures) == 0 {
		b.WriteString("In " + markdown.Visible(f.Where) + " it meets " + noExposure + ".\n")
	}
	writeList(&b, "", "In "+markdown.Visible(f.Where)+" it may meet", each(f.Exposures, func(e ci.Exposure) string {
		if e.Accepted {
			return e.String() + " (accepted)"
		}
		return e.String()
	}))
	switch {
	case f.Accept != "":
		b.WriteString("Work that would meet what is not accepted waits for approval. To accept it all:\n\n" + f.Accept)
	case !f.Waits:
		b.WriteString("Its work is pushed without approval.\n")
	}
	return b.String()
}

// publishCaveat says when a role's work reaches CI.
func publishCaveat(role roles.Role) string {
	switch role.Publish {
	case roles.OnApproval:
		return "Its work always waits for approval first."
	case roles.UnlessCIHasSecrets:
		return "Its work waits for approval if it would meet a secret, a token that can write or a self-hosted runner that accept_ci does not name."
	default:
		return "Its work is pushed without approval, whatever secrets it meets there."
	}
}
