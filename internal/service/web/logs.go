package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

// What one page of a log holds at most.
const (
	entriesPerPage   = 1000
	textPerPage      = 1 << 20
	decisionsPerPage = 500
)

// logPage is a part of one of a session's logs.
type logPage[T any] struct {
	Items []T
	// Later says that this is not the first part, and Next is the query of the one after it.
	Later   bool
	Next    string
	Writing bool
	// Expired says that retention has deleted the log.
	Expired bool
	// Query and Verdict are what was searched for.
	Query, Verdict string
}

func (req *sessionRequest) chunks(stream record.Stream) chunks {
	return func(seq int64) ([]byte, error) {
		return req.store.Streams.Chunk(req.ctx(), req.session.ID, stream, seq)
	}
}

// showLog renders the tab of a stream, whose lines take adds to page.
func showLog[T any](req *sessionRequest, stream record.Stream, page *logPage[T], take func(line []byte) (enough bool)) error {
	from, err := req.from()
	if err != nil {
		return err
	}
	// The session was read first, so if it had ended then, the stream is whole now.
	next, more, err := req.chunks(stream).scan(from, !req.writing(), take)
	if err != nil {
		return err
	}
	query := url.Values{"from": {next.String()}, "q": {page.Query}, "verdict": {page.Verdict}}
	page.Later, page.Writing, page.Expired = from != position{}, req.writing(), req.session.Expired(stream)
	if more {
		page.Next = "?" + query.Encode()
	}
	return showTab(req, http.StatusOK, string(stream), page, query)
}

func (req *sessionRequest) transcript() error {
	return req.output(record.TranscriptStream, req.session.Role.Agent.Kind)
}

func (req *sessionRequest) setup() error { return req.output(record.SetupStream, agent.Command) }

// output renders the tab of a stream that a kind of agent wrote.
func (req *sessionRequest) output(stream record.Stream, writer agent.Kind) error {
	var page logPage[agent.Entry]
	var counted, text int
	descriptor, _ := agent.Lookup(writer) // The output of an unknown kind is shown as it is.
	return showLog(req, stream, &page, func(line []byte) bool {
		page.Items = descriptor.AppendEntries(page.Items, line)
		for ; counted < len(page.Items)-1; counted++ { // The last entry may still grow.
			text += len(page.Items[counted].Text)
		}
		if len(page.Items) > 2*entriesPerPage { // One line can claim any number of steps.
			page.Items = append(page.Items[:2*entriesPerPage], agent.Entry{Kind: agent.EntryNote, Subject: "The rest of this event is in the download"})
		}
		return len(page.Items) >= entriesPerPage || text >= textPerPage
	})
}

// decision is a line of the decision log.
type decision struct {
	policy.Decision
	Time  time.Time `json:"time"`
	Probe bool      `json:"probe"`
	// Args are a command's. Count is set on a line that stands for several decisions.
	Args  []string `json:"args"`
	Count int64    `json:"count"`
	// Remark is set, alone, on a line that is no decision.
	Remark string `json:"cut"`
}

// matches reports whether the decision has the verdict, if one is given, and every word.
func (d decision) matches(verdict string, words []string) bool {
	if verdict != "" && d.Allowed != (verdict == "allowed") {
		return false
	}
	text := strings.ToLower(string(d.Action) + " " + d.Target + " " + strings.Join(d.Args, " ") + " " + d.Rule + " " + d.Reason)
	for _, word := range words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func (req *sessionRequest) decisions() error {
	page := logPage[decision]{Query: req.param("q"), Verdict: req.param("verdict")}
	if page.Verdict != "" && page.Verdict != "allowed" && page.Verdict != "refused" {
		return &problem{http.StatusBadRequest, "There is no such verdict", "Choose allowed or refused."}
	}
	words := strings.Fields(strings.ToLower(page.Query))
	return showLog(req, record.DecisionsStream, &page, func(line []byte) bool {
		var d decision
		if len(line) == 0 {
			return false
		}
		if json.Unmarshal(line, &d) != nil {
			d = decision{Remark: "a line could not be read: " + markdown.Truncate(string(line), 200)}
		}
		if d.Remark != "" || d.matches(page.Verdict, words) {
			page.Items = append(page.Items, d)
		}
		return len(page.Items) >= decisionsPerPage
	})
}

// download serves a stream as it was stored, as a file that no browser will render.
func download(stream record.Stream) func(*sessionRequest) error {
	return func(req *sessionRequest) error {
		if req.session.Expired(stream) {
			return &problem{http.StatusGone, "This log is no longer kept", "It was deleted at the end of its retention period."}
		}
		load := req.chunks(stream)
		data, err := load(0)
		if err != nil {
			return err
		}
		req.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		req.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s-%s"`, req.session.ID, path.Base(req.http.URL.Path)))
		for seq := int64(1); data != nil; seq++ {
			if _, err = req.w.Write(data); err == nil {
				data, err = load(seq)
			}
			if err != nil {
				zerolog.Ctx(req.ctx()).Info().Err(err).Str("session", req.session.ID).Msg("a download broke off")
				panic(http.ErrAbortHandler) // so that it does not look complete
			}
		}
		return nil
	}
}
