package doctor

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/paddock-app/paddock/internal/text/terminal"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Warn is something to know of that does not keep sessions from running.
	Warn Status = "warn"
	Fail Status = "fail"
)

// Finding is one result. All but an [OK] one have a remedy.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func newFinding(check string, status Status, format string, args ...any) Finding {
	return Finding{Check: check, Status: status, Detail: fmt.Sprintf(format, args...)}
}

func good(check, format string, args ...any) Finding { return newFinding(check, OK, format, args...) }
func warn(check, format string, args ...any) Finding { return newFinding(check, Warn, format, args...) }
func fail(check, format string, args ...any) Finding { return newFinding(check, Fail, format, args...) }

func (f Finding) fix(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// Report is what the doctor found, in a fixed order.
type Report struct {
	Findings []Finding
}

// Failed reports whether any finding is a [Fail].
func (r Report) Failed() bool { return r.count(Fail) > 0 }

func (r Report) count(status Status) (n int) {
	for _, f := range r.Findings {
		if f.Status == status {
			n++
		}
	}
	return n
}

// Print writes the report for people.
func (r Report) Print(w io.Writer) error {
	var text strings.Builder
	row := func(status, check, words string) {
		for line := range strings.SplitSeq(words, "\n") {
			fmt.Fprintf(&text, "%-5s %-14s %s\n", status, check, terminal.Safe(line))
			status, check = "", ""
		}
	}
	for _, f := range r.Findings {
		status := string(f.Status)
		if f.Status == Fail {
			status = "FAIL"
		}
		row(status, f.Check, f.Detail)
		if f.Remedy != "" {
			row("", "", "fix: "+f.Remedy)
		}
	}
	fmt.Fprintf(&text, "\n%d passed, %d to know of, %d failed\n", r.count(OK), r.count(Warn), r.count(Fail))
	_, err := io.WriteString(w, text.String())
	return err
}

// PrintJSON writes the report for programs.
func (r Report) PrintJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		OK       bool      `json:"ok"`
		Findings []Finding `json:"findings"`
	}{!r.Failed(), r.Findings})
}
