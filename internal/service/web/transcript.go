package web

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

// What one page of a transcript holds.
const (
	entriesPerPage = 1000
	textPerPage    = 1 << 20
)

// transcript collects what a kind of agent wrote.
type transcript struct {
	writer  agent.Descriptor
	entries []agent.Entry
	// text is the size of the first counted entries.
	counted, text int
}

func newTranscript(writer agent.Kind) *transcript {
	descriptor, _ := agent.Lookup(writer) // The output of an unknown kind is shown as it is.
	return &transcript{writer: descriptor}
}

func (t *transcript) add(line []byte) (full bool) {
	most := len(t.entries) + entriesPerPage // One line can claim any number of steps.
	if message, ok := parseMessage(line); ok {
		t.entries = append(t.entries, message)
	} else if t.entries = t.writer.AppendEntries(t.entries, line); len(t.entries) > most {
		t.entries = append(t.entries[:most], agent.Entry{Kind: agent.EntryNote, Subject: "The rest of this event is in the download"})
	}
	for ; t.counted < len(t.entries)-1; t.counted++ { // The last entry may still grow.
		t.text += len(t.entries[t.counted].Text)
	}
	return len(t.entries) >= entriesPerPage || t.text >= textPerPage
}

var messageLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\[(.{1,200}?, from \S{1,100})\] (".*")$`) })

// parseMessage reads the line on which a worker has quoted a message that it gave the agent.
func parseMessage(line []byte) (agent.Entry, bool) {
	if len(line) > agent.MaxEntryText || !bytes.HasPrefix(line, []byte("[")) {
		return agent.Entry{}, false
	}
	match := messageLine().FindSubmatch(line)
	if match == nil {
		return agent.Entry{}, false
	}
	text, err := strconv.Unquote(string(match[2]))
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = spellOut(line)
	}
	return agent.Entry{Kind: agent.EntryNote, Subject: "[" + markdown.Visible(string(match[1])) + "]", Text: strings.Join(lines, "\n")}, err == nil
}

func (t *transcript) empty() bool { return len(t.entries) == 0 }

// step is an entry as the page has it.
type step struct {
	agent.Entry
	// Stray says that it is the result of a call which came before this page.
	Stray bool
}

// steps puts each result under its own call, since an agent may make several at once. Of calls with the same
// id, as in different turns, that is the latest.
func (t *transcript) steps() []step {
	var groups [][]step
	calls := map[string]int{}
	for _, entry := range t.entries {
		result := entry.Kind == agent.EntryResult && entry.Call != ""
		if i, made := calls[entry.Call]; result && made {
			groups[i] = append(groups[i], step{Entry: entry})
			continue
		}
		if entry.Kind == agent.EntryCall {
			calls[entry.Call] = len(groups)
		}
		groups = append(groups, []step{{Entry: entry, Stray: result}})
	}
	return slices.Concat(groups...)
}

type transcriptPage struct {
	pager
	Steps []step
}

func showTranscript(req *sessionRequest) error {
	return showOutput(req, record.TranscriptStream, req.session.Role.Agent.Kind)
}

func showSetup(req *sessionRequest) error { return showOutput(req, record.SetupStream, agent.Command) }

func showOutput(req *sessionRequest, stream record.Stream, writer agent.Kind) error {
	found := newTranscript(writer)
	at, err := storedLog{req, stream}.read(found, newTranscript(writer), nil)
	if err != nil {
		return err
	}
	return showTab(req, http.StatusOK, string(stream), transcriptPage{at, found.steps()}, at.poll)
}
