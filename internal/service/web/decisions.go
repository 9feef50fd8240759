package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/report"
)

const (
	decisionsPerPage = 500
	// maxAdvised is how many hosts of the log get advice before the session has ended.
	maxAdvised = 50
)

// decision is a line of the decision log.
type decision struct {
	policy.Decision
	Time  time.Time `json:"time"`
	Probe bool      `json:"probe"`
	// Args are a command's. Count is set on a line that stands for several decisions.
	Args  []string `json:"args"`
	Count int64    `json:"count"`
	// Grantable is the allow entry that would have admitted a refused host.
	Grantable string `json:"grantable"`
	// Remark is set, alone, on a line that is no decision.
	Remark string `json:"cut"`
}

// parseRefusal reads a line of the log if it is a refusal of the agent's. It passes over the others cheaply.
func parseRefusal(line []byte) (d decision, refused bool) {
	refused = bytes.Contains(line, []byte(`"allowed":false`)) && json.Unmarshal(line, &d) == nil
	return d, refused && !d.Allowed && !d.Probe
}

// matches reports whether the decision has every word, each in lower case.
func (d decision) matches(words []string) bool {
	text := strings.ToLower(string(d.Action) + " " + d.Target + " " + strings.Join(d.Args, " ") + " " + d.Rule + " " + d.Reason)
	return !slices.ContainsFunc(words, func(word string) bool {
		switch word = cmp.Or(strings.Trim(word, "\"'`<>(),;“”‘’"), word); word {
		case "allowed":
			return !d.Allowed
		case "refused", "denied", "blocked":
			return d.Allowed
		case "probe", "probes":
			return !d.Probe && !strings.Contains(text, word)
		}
		return !strings.Contains(text, word) && !d.concerns(word)
	})
}

// concerns reports whether the decision is about the host of an address. A connection's has no more of it than that.
func (d decision) concerns(address string) bool {
	if !strings.Contains(address, "://") {
		if host, _, _ := strings.Cut(address, "/"); !strings.ContainsAny(strings.Trim(host, "."), ".:") {
			return false // a file's path
		}
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || d.Action != policy.NetConnect && d.Action != policy.HTTPRequest {
		return false
	}
	return strings.Contains(strings.ToLower(d.Target), strings.TrimSuffix(parsed.Host, "."))
}

// search collects the decisions that match.
type search struct {
	words []string
	found []decision
}

func (s *search) add(line []byte) (full bool) {
	var d decision
	if len(line) == 0 {
		return false
	}
	if json.Unmarshal(line, &d) != nil {
		d = decision{Remark: "a line could not be read: " + markdown.Truncate(string(line), 200)}
	}
	if d.Remark != "" || d.matches(s.words) {
		s.found = append(s.found, d)
	}
	return len(s.found) >= decisionsPerPage
}

func (s *search) empty() bool { return len(s.found) == 0 }

type decisionsPage struct {
	pager
	Decisions []decision
	// Query and Verdict are what was searched for.
	Query, Verdict string
	Advice         template.HTML
}

func showDecisions(req *sessionRequest) (err error) {
	page := decisionsPage{Query: req.param("q"), Verdict: strings.ToLower(req.param("verdict"))}
	if page.Verdict != "" && page.Verdict != "allowed" && page.Verdict != "refused" {
		return &problem{http.StatusBadRequest, "There is no such verdict", "Choose allowed or refused."}
	}
	if page.Advice, err = readAdvice(req); err != nil {
		return err
	}
	matching := search{words: strings.Fields(strings.ToLower(page.Query + " " + page.Verdict))}
	page.pager, err = storedLog{req, record.DecisionsStream}.read(&matching, new(matching), url.Values{"q": {page.Query}, "verdict": {page.Verdict}})
	if err != nil {
		return err
	}
	page.Decisions = matching.found
	return showTab(req, http.StatusOK, "decisions", page, page.poll)
}

// readAdvice returns the report's advice. The record learns of a refused host only when the turn ends, so
// until then the hosts come from the log.
func readAdvice(req *sessionRequest) (_ template.HTML, err error) {
	described := req.described()
	if req.writing() {
		hosts, ceiling := &described.Hosts, req.settings.Ceiling(req.session.Repo.FullName())
		_, _, err = storedLog{req, record.DecisionsStream}.chunks().scan(position{}, false, func(line []byte) (enough bool) {
			d, refused := parseRefusal(line)
			switch {
			case !refused || d.Grantable == "" || slices.Contains(hosts.Grantable, d.Grantable) || slices.Contains(hosts.Forbidden, d.Grantable):
			case ceiling.AllowsHost(d.Grantable):
				hosts.Grantable = append(hosts.Grantable, d.Grantable)
			default:
				hosts.Forbidden = append(hosts.Forbidden, d.Grantable)
			}
			return len(hosts.Grantable)+len(hosts.Forbidden) >= maxAdvised
		})
		hosts.Grantable, hosts.Forbidden = slices.Sorted(slices.Values(hosts.Grantable)), slices.Sorted(slices.Values(hosts.Forbidden))
	}
	return req.html(report.Advice(described)), err
}
