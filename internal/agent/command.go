package agent

import (
	"strings"
	"unicode/utf8"
)

// Command is any program as an agent: exit 0 is success, and the end of its output is the summary.
func Command(args []string) Agent {
	return &command{args: args}
}

type command struct {
	args    []string
	tail    []byte
	written int64
}

func (c *command) Args() []string { return c.args }

func (c *command) Write(p []byte) (int, error) {
	c.written += int64(len(p))
	if len(c.tail) > 2*maxSummary {
		c.tail = append(c.tail[:0], lastBytes(c.tail, maxSummary)...)
	}
	c.tail = append(c.tail, lastBytes(p, maxSummary)...)
	return len(p), nil
}

func (c *command) Result(exitCode int) Result {
	tail := lastBytes(c.tail, maxSummary)
	prefix := ""
	if c.written > maxSummary {
		prefix = ellipsis
		for len(tail) > 0 && !utf8.RuneStart(tail[0]) {
			tail = tail[1:]
		}
	}
	return Result{Summary: prefix + plainText(string(tail)), Failure: exitFailure(exitCode)}
}

func lastBytes(p []byte, n int) []byte {
	return p[max(0, len(p)-n):]
}

// plainText makes arbitrary output fit to store, without making it longer.
func plainText(s string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(s, "?"), "\x00", ""))
}
