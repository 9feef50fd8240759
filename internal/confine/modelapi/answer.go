package modelapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"time"

	"github.com/paddock-app/paddock/internal/confine/meter"
)

const (
	// MaxEventBytes bounds what is kept of an answer: one event of a stream, or all of any other. What is longer passes unread.
	MaxEventBytes = 4 << 20
	// tokensPerSecond stands for the reasoning that a model does not show.
	tokensPerSecond = 50
)

// Answer reads a provider's answer as it passes, and finds what that used.
type Answer struct {
	request *Request
	began   time.Time
	settle  func([]meter.Count)
	settled bool

	src io.Reader
	err error
	// kind is set by the first byte that is not a space.
	kind answerKind
	// line is the part of the current line that has come. event has the data of the current event, or the whole document.
	line, event []byte
	// overlong says that the rest of the line, or of the document, passes unread.
	overlong bool
	// ready is what may be passed on, while lines are held back to find one that must be dropped.
	ready bytes.Buffer

	model    string
	usage    usage
	tier     string
	searches int64
	// final says that usage is the provider's last word.
	final bool
	// written is the length of what the model has been seen to write.
	written int64
}

type answerKind int

const (
	undecided answerKind = iota
	stream
	document
)

// Answer begins the count for a request that is being sent. It calls settle once: before the
// client can see the end of the answer, or else in [Answer.End].
func (r *Request) Answer(settle func([]meter.Count)) *Answer {
	return &Answer{request: r, began: time.Now(), settle: settle}
}

// Reader returns body as the client should get it.
func (a *Answer) Reader(body io.Reader) io.Reader {
	a.src = body
	return (*answerReader)(a)
}

type answerReader Answer

func (r *answerReader) Read(p []byte) (int, error) {
	a := (*Answer)(r)
	for a.ready.Len() == 0 && a.err == nil && len(p) > 0 {
		var n int
		n, a.err = a.src.Read(p)
		a.take(p[:n])
		if a.err != nil {
			a.End()
		}
	}
	if a.ready.Len() > 0 {
		return a.ready.Read(p)
	}
	return 0, a.err
}

func (a *Answer) take(data []byte) {
	if rest := bytes.TrimLeft(data, " \t\r\n"); a.kind == undecided && len(rest) > 0 {
		if a.kind = stream; rest[0] == '{' {
			a.kind = document
		}
	}
	if a.kind != stream {
		a.ready.Write(data)
		a.written += int64(len(data))
		if a.overlong = a.overlong || len(a.event)+len(data) > MaxEventBytes; a.kind == document && !a.overlong {
			a.event = append(a.event, data...)
		}
		return
	}
	for part := range bytes.Lines(data) {
		if !a.overlong && len(a.event)+len(a.line)+len(part) > MaxEventBytes {
			a.release(a.line)
			a.written += int64(len(a.event) + len(a.line))
			a.line, a.event, a.overlong = a.line[:0], a.event[:0], true
		}
		if a.overlong || !a.request.addedUsage {
			a.ready.Write(part)
		}
		if !a.overlong {
			a.line = append(a.line, part...)
		}
		if part[len(part)-1] == '\n' {
			a.endLine()
		}
	}
}

// release passes on a line, if lines are held back.
func (a *Answer) release(line []byte) {
	if a.request.addedUsage {
		a.ready.Write(line)
	}
}

// endLine reads an event as soon as its data is whole, which is nearly always with its first line.
func (a *Answer) endLine() {
	line, hide := a.line, false
	if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
		a.event = append(a.event, data...)
		if first := len(a.event) == len(data); first {
			var whole bool
			if whole, hide = a.readEvent(); whole {
				a.event = a.event[:0]
			}
		}
	} else if len(bytes.TrimSpace(line)) == 0 && len(a.event) > 0 {
		a.readEvent()
		a.event = a.event[:0]
	}
	if !hide {
		a.release(line)
	}
	a.line, a.overlong = line[:0], false
}

// event is an event of any of the APIs, or a whole answer.
type event struct {
	Type string
	report
	Message, Response *report
	Delta             length
	Choices           []struct{ Delta length }
}

// report is the part of an answer that says who gave it and what it used.
type report struct {
	Model  string
	Tier   string `json:"service_tier"`
	Usage  *json.RawMessage
	Output []struct{ Type string }
}

// length is that of a JSON value.
type length int64

func (l *length) UnmarshalJSON(data []byte) error {
	*l = length(len(data))
	return nil
}

// readEvent reports whether the event could be read, and whether it holds only what the client did not ask for.
func (a *Answer) readEvent() (whole, unasked bool) {
	if string(bytes.TrimSpace(a.event)) == "[DONE]" {
		a.finish()
		return true, false
	}
	var e event
	if err := json.Unmarshal(a.event, &e); err != nil && !json.Valid(a.event) { // A field of another shape stays empty.
		return false, false
	}
	a.written += int64(e.Delta)
	for _, choice := range e.Choices {
		a.written += int64(choice.Delta)
	}
	r := cmp.Or(e.Response, e.Message, &e.report)
	if r.Model != "" && isName(r.Model) {
		a.model = r.Model
	}
	a.tier = cmp.Or(r.Tier, a.tier)
	// Counts are cumulative, so those that are present replace the earlier ones.
	counted := r.Usage != nil && json.Unmarshal(*r.Usage, &a.usage) == nil
	for _, item := range r.Output {
		if item.Type == "web_search_call" && counted {
			a.searches++
		}
	}
	switch e.Type {
	case "response.completed", "response.incomplete", "response.failed":
		a.final = counted
		a.finish()
	case "message_stop":
		a.finish()
	case "message_delta":
		a.final = a.final || counted
	default:
		if a.kind == document || a.request.format == chat {
			a.final = a.final || counted
		}
	}
	return true, counted && a.request.addedUsage && len(e.Choices) == 0
}

// End settles an answer that has ended or was cut off, or that never came.
func (a *Answer) End() {
	if a.kind == document && !a.overlong && !a.settled {
		a.readEvent()
	} else if a.kind == stream {
		a.endLine()
	}
	a.finish()
}

func (a *Answer) finish() {
	if a.settled {
		return
	}
	a.settled = true
	counts := a.usage.counts(a.request.format, a.model, a.tier)
	last := &counts[len(counts)-1]
	last.Searches += a.searches
	if noInput := last.Input+last.CacheRead+last.CacheWrite+last.CacheWrite1h == 0; !a.final || noInput && last.Output == 0 {
		if noInput {
			last.Input = a.request.Expected().Input
		}
		guess := a.request.output(int64(time.Since(a.began).Seconds()*tokensPerSecond), a.written/bytesPerToken)
		last.Output, last.Estimated = max(last.Output, guess), true
	}
	a.settle(counts)
}
