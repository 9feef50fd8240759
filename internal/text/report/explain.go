package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// Explanation is a role as resolved and the posture that its sessions would have.
type Explanation struct {
	Role     string          `json:"role"`
	Settings []roles.Setting `json:"settings"`
	Posture  sandbox.Posture `json:"posture"`
	// Caveats are what no sandbox covers.
	Caveats []string `json:"caveats,omitempty"`
	// NextRuns are the upcoming times of the role's schedule.
	NextRuns []time.Time `json:"next_runs,omitempty"`
	// CI is nil unless a repository's workflows were read.
	CI *Forecast `json:"ci,omitempty"`
}

// Explain returns the explanation of a role that has the given posture.
func Explain(role roles.Role, posture sandbox.Posture) Explanation {
	e := Explanation{Role: role.Name, Settings: role.Settings(), Posture: posture}
	if role.Permissions.Allows(tokens.Contents, tokens.Write) {
		e.Caveats = []string{ciCaveat, publishCaveat(role)}
	}
	return e
}

// String returns the explanation for a terminal. Only the prompt is shortened.
func (e Explanation) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Role %s\n\n", markdown.Visible(e.Role))
	e.writeSettings(&b)
	if len(e.NextRuns) > 0 {
		fmt.Fprintf(&b, "\nIts schedule runs it next on %s\n", NextRuns(e.NextRuns))
	}
	fmt.Fprintf(&b, "\nSandbox in %s mode\n", e.Posture.Mode)
	for _, fact := range e.Posture.Facts {
		fmt.Fprintf(&b, "  %s\n", markdown.Visible(fact.Name+": "+fact.Value))
	}
	if len(e.Posture.Widenings) > 0 {
		b.WriteString("\n")
		writeList(&b, "  ", "Wider than the default", e.Posture.Widenings)
	}
	processes := byProcess(e.Posture.Rows)
	for _, rows := range processes {
		for _, row := range rows {
			heading := capitalised(string(row.Area))
			if len(processes) > 1 {
				heading += " of " + row.Process
			}
			fmt.Fprintf(&b, "\n  %s\n", markdown.Visible(heading))
			writeList(&b, "    ", "stopped from", row.Enforced)
			writeList(&b, "    ", "not stopped from", row.NotEnforced)
		}
	}
	if len(e.Caveats) > 0 {
		b.WriteString("\n" + strings.Join(each(e.Caveats, markdown.Visible), "\n") + "\n")
	}
	if e.CI != nil {
		b.WriteString("\n" + e.CI.String())
	}
	return b.String()
}

// writeSettings puts the value last, where a long one does not push the other columns aside.
func (e Explanation) writeSettings(b *strings.Builder) {
	const maxPrompt = 60
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  KEY\tFROM\tVALUE")
	for _, s := range e.Settings {
		from := strings.Join(each(s.Origins, roles.Origin.String), ", ")
		if from == "" {
			from = roles.Origin{}.String()
		}
		if s.Key == "prompt" {
			s.Value = markdown.Truncate(strings.Join(strings.Fields(s.Value), " "), maxPrompt)
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", markdown.Visible(s.Key), markdown.Visible(from), markdown.Visible(s.Value))
	}
	_ = w.Flush() // a strings.Builder cannot fail
}

func writeList(b *strings.Builder, indent, label string, entries []string) {
	if len(entries) > 0 {
		b.WriteString(indent + label + ":\n")
	}
	for _, entry := range entries {
		b.WriteString(indent + "  - " + markdown.Visible(entry) + "\n")
	}
}
