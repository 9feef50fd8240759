package verify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
)

var (
	// varying matches what differs between two runs of the same failure: times, addresses, temporary
	// files, line numbers, and counts of what passed.
	varying = regexp.MustCompile(`\x1b\[[0-9;]*m|\b\d+(\.\d+)? ?([nµum]?s|secs?|seconds)\b|\(cached\)|duration_ms:? [\d.]+|` +
		`\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d(\.\d+)?|0x[0-9a-f]+|/(tmp|temp)/\S+|\.\w+(:\d+)+|\bline \d+|goroutine \d+|` +
		`\b\d+ (passed|passing|total|items?)\b|\bRan \d+ tests?|\[ *\d+%\]`)
	// passing matches a line that tells only of tests that ran or passed, of which a change may bring more.
	passing = regexp.MustCompile(`^(ok\s|PASS\b|--- PASS|(RUN|PAUSE|CONT|NAME) (Test|Fuzz|Example)|\?\s|[✓✔]|[#ℹ] (tests|pass) \d+$|1\.\.\d+$)|(\bPASSED|\.\.\. ok)$|^(\S+\.py )?\.+$`)
)

// failLike reports whether every failure in one run is in the other too. It errs towards no: a line that the
// other lacks may be a new failure, and so may output that was too long to keep.
func failLike(run, other record.Commands) bool {
	return !slices.ContainsFunc(run.Failed(), func(failed record.Command) bool {
		return !slices.ContainsFunc(other, func(c record.Command) bool {
			return c.Text == failed.Text && c.Setup == failed.Setup && c.Failure == failed.Failure && saysNoMore(failed.Output, c.Output)
		})
	})
}

func saysNoMore(output, other string) bool {
	if strings.HasPrefix(output, "…") {
		return false
	}
	known := map[string]int{}
	for line := range strings.Lines(other) {
		known[steady(line)]++
	}
	for line := range strings.Lines(output) {
		if line = steady(line); line == "" || passing.MatchString(line) {
			continue
		}
		if known[line]--; known[line] < 0 {
			return false
		}
	}
	return true
}

// steady returns a line without what varies, and without the padding around that.
func steady(line string) string {
	return strings.Join(strings.Fields(strings.Trim(varying.ReplaceAllString(line, ""), "=\n")), " ")
}

// withoutPasses leaves out of a long output the tests that passed, which would crowd out those that failed.
func withoutPasses(output string) string {
	const long = 1000
	var kept strings.Builder
	passes := 0
	for line := range strings.Lines(output) {
		if passing.MatchString(steady(line)) {
			passes++
		} else {
			kept.WriteString(line)
		}
	}
	if len(output) < long || passes == 0 {
		return output
	}
	return fmt.Sprintf("%s\n[lines left out, which only say that a test ran or passed: %d]", strings.TrimSpace(kept.String()), passes)
}
