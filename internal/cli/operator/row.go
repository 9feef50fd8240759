package operator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// sessionRow is what `paddock sessions list --json` prints, so its JSON form only grows. docs/operators/audit.md explains each field.
type sessionRow struct {
	ID      string        `json:"id"`
	Repo    string        `json:"repo"`
	Number  int           `json:"number"`
	Role    string        `json:"role"`
	Mode    sandbox.Mode  `json:"mode"`
	State   record.State  `json:"state"`
	Outcome roles.Outcome `json:"outcome"`
	Created time.Time     `json:"created"`
	record.Spending
	CostUnknown bool       `json:"cost_unknown"`
	Finished    *time.Time `json:"finished"`

	Title      string `json:"title"`
	Sender     string `json:"sender"`
	Chain      string `json:"chain"`
	ApprovedBy string `json:"approved_by"`
	Forced     bool   `json:"forced"`

	Agent       agent.Kind `json:"agent"`
	Model       string     `json:"model"`
	Models      []string   `json:"models"`
	Image       string     `json:"image"`
	ImageDigest string     `json:"image_digest"`

	Permissions  tokens.Permissions `json:"permissions"`
	Credentials  []string           `json:"credentials"`
	AllowedHosts []string           `json:"allowed_hosts"`
	Hosts        []string           `json:"hosts"`
	RefusedHosts []string           `json:"refused_hosts"`

	Branch   string `json:"branch"`
	Commit   string `json:"commit"`
	Pull     int64  `json:"pull_request"`
	Merged   bool   `json:"merged"`
	MergedBy string `json:"merged_by"`
	CheckURL string `json:"check_url"`
}

func newSessionRow(s *store.Past) sessionRow {
	run, out := &s.Run, &s.Outputs
	row := sessionRow{
		ID: s.ID, Repo: s.Repo.FullName(), Number: s.Subject.Number, Role: s.Role.Name, Mode: s.Role.Sandbox.Mode,
		State: s.State, Outcome: s.Outcome, Created: s.Created, Spending: run.Spent.Plus(run.Charged),
		Title: s.Subject.Title, Sender: s.Sender.Login, Chain: s.Chain, ApprovedBy: out.ApprovedBy, Forced: out.Forced,
		Agent: s.Role.Agent.Kind, Model: s.Role.Agent.Model, Models: []string{}, Image: s.Role.Sandbox.Image,
		Permissions: run.Token.Permissions, Credentials: set(s.Role.Credentials), AllowedHosts: set(s.Role.Sandbox.Network.Allow, s.Grant.Hosts),
		Hosts: hosts(run.Decisions, true), RefusedHosts: hosts(run.Decisions, false),
		Branch: run.Checkout.Branch, Commit: cmp.Or(out.Push.Commit, run.Work.Replaceable), Pull: out.Pull.ID,
		Merged: s.MergedBy != "", MergedBy: s.MergedBy, CheckURL: cmp.Or(out.HeadCheck.URL, out.Check.URL),
	}
	if s.State == record.Finished {
		row.Finished = &s.Finished
	}
	if row.Permissions == nil {
		row.Permissions = tokens.Permissions{}
	}
	for _, item := range s.Bill().Items {
		row.CostUnknown = row.CostUnknown || item.CostUnknown
	}
	var dearest float64
	for i, used := range run.Usage {
		if row.Models = append(row.Models, used.Model); i == 0 || used.CostUSD > dearest {
			row.Model, dearest = used.Model, used.CostUSD
		}
	}
	for _, fact := range run.Posture.Facts {
		switch fact.Name {
		case "image", "base image":
			row.Image = fact.Value
		case "image digest", "built image digest":
			row.ImageDigest = fact.Value
		}
	}
	return row
}

// hosts returns where the gateway let a session connect, or where it did not.
func hosts(decisions policy.Summary, allowed bool) []string {
	var targets []string
	for _, tally := range decisions.Tallies {
		if tally.Action == policy.NetConnect && tally.Allowed == allowed {
			targets = append(targets, strings.TrimSuffix(tally.Target, ":443"))
		}
	}
	return set(targets)
}

// set returns each value once, in order, and never nil.
func set(lists ...[]string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))...)
}

func sessionColumns(format listing.Format) []listing.Column[sessionRow] {
	type column = listing.Column[sessionRow]
	pull := func(r sessionRow) string {
		if r.Pull == 0 {
			return ""
		}
		return strconv.FormatInt(r.Pull, 10)
	}
	if format == listing.Table {
		return []column{
			{Name: "id", Value: func(r sessionRow) string { return r.ID }},
			{Name: "subject", Value: func(r sessionRow) string { return fmt.Sprintf("%s#%d", r.Repo, r.Number) }},
			{Name: "role", Value: func(r sessionRow) string { return r.Role }},
			{Name: "mode", Value: func(r sessionRow) string { return string(r.Mode) }},
			{Name: "state", Value: func(r sessionRow) string { return string(r.State) }},
			{Name: "outcome", Value: func(r sessionRow) string { return string(r.Outcome) }},
			{Name: "created", Value: func(r sessionRow) string { return r.Created.Format(time.DateTime) }},
			{Name: "sender", Value: func(r sessionRow) string { return r.Sender }},
			{Name: "cost_usd", Value: func(r sessionRow) string { return listing.Dollars(r.CostUSD, format) }},
			{Name: "pull", Value: pull},
		}
	}
	list := func(values []string) string { return strings.Join(values, ", ") }
	moment := func(t *time.Time) string {
		if t == nil {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	return []column{
		{Name: "id", Value: func(r sessionRow) string { return r.ID }},
		{Name: "repo", Value: func(r sessionRow) string { return r.Repo }},
		{Name: "number", Value: func(r sessionRow) string { return strconv.Itoa(r.Number) }},
		{Name: "role", Value: func(r sessionRow) string { return r.Role }},
		{Name: "mode", Value: func(r sessionRow) string { return string(r.Mode) }},
		{Name: "state", Value: func(r sessionRow) string { return string(r.State) }},
		{Name: "outcome", Value: func(r sessionRow) string { return string(r.Outcome) }},
		{Name: "created", Value: func(r sessionRow) string { return moment(&r.Created) }},
		{Name: "cost_usd", Value: func(r sessionRow) string { return listing.Dollars(r.CostUSD, format) }},
		{Name: "tokens", Value: func(r sessionRow) string { return strconv.FormatInt(r.Tokens, 10) }},
		{Name: "cost_unknown", Value: func(r sessionRow) string { return strconv.FormatBool(r.CostUnknown) }},
		{Name: "finished", Value: func(r sessionRow) string { return moment(r.Finished) }},
		{Name: "title", Value: func(r sessionRow) string { return r.Title }},
		{Name: "sender", Value: func(r sessionRow) string { return r.Sender }},
		{Name: "chain", Value: func(r sessionRow) string { return r.Chain }},
		{Name: "approved_by", Value: func(r sessionRow) string { return r.ApprovedBy }},
		{Name: "forced", Value: func(r sessionRow) string { return strconv.FormatBool(r.Forced) }},
		{Name: "agent", Value: func(r sessionRow) string { return string(r.Agent) }},
		{Name: "model", Value: func(r sessionRow) string { return r.Model }},
		{Name: "models", Value: func(r sessionRow) string { return list(r.Models) }},
		{Name: "image", Value: func(r sessionRow) string { return r.Image }},
		{Name: "image_digest", Value: func(r sessionRow) string { return r.ImageDigest }},
		{Name: "permissions", Value: func(r sessionRow) string { return r.Permissions.String() }},
		{Name: "credentials", Value: func(r sessionRow) string { return list(r.Credentials) }},
		{Name: "allowed_hosts", Value: func(r sessionRow) string { return list(r.AllowedHosts) }},
		{Name: "hosts", Value: func(r sessionRow) string { return list(r.Hosts) }},
		{Name: "refused_hosts", Value: func(r sessionRow) string { return list(r.RefusedHosts) }},
		{Name: "branch", Value: func(r sessionRow) string { return r.Branch }},
		{Name: "commit", Value: func(r sessionRow) string { return r.Commit }},
		{Name: "pull_request", Value: pull},
		{Name: "merged", Value: func(r sessionRow) string { return strconv.FormatBool(r.Merged) }},
		{Name: "merged_by", Value: func(r sessionRow) string { return r.MergedBy }},
		{Name: "check_url", Value: func(r sessionRow) string { return r.CheckURL }},
	}
}
