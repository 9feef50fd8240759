package operator

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service/spend"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/internal/text/terminal"
	"github.com/paddock-app/paddock/roles"
)

// Selection is the sessions that an audit is about.
type Selection struct {
	store.Scope
	// Limit is the most sessions, of which the latest are taken.
	Limit uint
}

// FindRepos returns the ids of the repositories that people call by these names. It notes one that is unknown.
func (c Console) FindRepos(ctx context.Context, names []string) (all []int64, err error) {
	for _, typed := range names {
		name, err := roles.ParseRepository(strings.TrimPrefix(strings.TrimSpace(typed), c.GitHubURL+"/"))
		if err != nil {
			return nil, err
		}
		ids, err := c.Store.Repos.Called(ctx, name)
		if err != nil {
			return nil, err
		}
		if len(ids) == 0 {
			fmt.Fprintf(c.Notes, "the store knows no repository called %.100q\n", name)
		}
		all = append(all, ids...)
	}
	return all, nil
}

// each calls do with the selected sessions, newest first, and notes if the limit left any out.
func (c Console) each(ctx context.Context, selected Selection, do func(*store.Past) error) error {
	var seen uint
	for past, err := range c.Store.Sessions.History(ctx, selected.Scope) {
		if err != nil {
			return err
		}
		if seen++; seen > selected.Limit {
			fmt.Fprintf(c.Notes, "there are more sessions than the latest %d; --since or --limit lists them\n", selected.Limit)
			break
		}
		if err := do(&past); err != nil {
			return err
		}
	}
	return nil
}

// List prints the selected sessions, newest first.
func (c Console) List(ctx context.Context, selected Selection, format listing.Format) error {
	out := listing.New(c.Out, format, sessionColumns(format))
	if err := c.each(ctx, selected, func(past *store.Past) error { return out.Write(newSessionRow(past)) }); err != nil {
		return err
	}
	return out.Close()
}

// Decisions prints the decision logs of the selected sessions as JSON lines, each of which names its session.
func (c Console) Decisions(ctx context.Context, selected Selection) error {
	out, in, expired := bufio.NewWriter(c.Out), bufio.NewReader(nil), 0
	write := func(line []byte) error { _, err := out.Write(line); return err }
	if terminal.Is(c.Out) {
		write = func(line []byte) error { _, err := out.WriteString(terminal.Safe(string(line))); return err }
	}
	err := c.each(ctx, selected, func(past *store.Past) error {
		if past.Expired(record.DecisionsStream) {
			expired++
			return nil
		}
		in.Reset(c.Store.Streams.Read(ctx, past.ID, record.DecisionsStream))
		return attribute(in, &past.Session, write)
	})
	if expired > 0 {
		fmt.Fprintf(c.Notes, "sessions whose log was %v: %d\n", record.ErrExpired, expired)
	}
	return errors.Join(err, out.Flush())
}

// attribute writes each line of a session's decision log with fields that say whose it is. A line that a crash cut
// short is passed on as text, under "unreadable".
func attribute(log *bufio.Reader, s *record.Session, write func([]byte) error) error {
	head, err := json.Marshal(struct {
		Session string `json:"session"`
		Repo    string `json:"repo"`
		Number  int    `json:"number"`
		Role    string `json:"role"`
		Sender  string `json:"sender"`
	}{s.ID, s.Repo.FullName(), s.Subject.Number, s.Role.Name, s.Sender.Login})
	if err != nil {
		return err
	}
	head[len(head)-1] = ','
	for {
		line, err := log.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) == 0 || err != nil && s.State == record.Running { // The rest of that line is on its way.
			return nil
		}
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte(`{"`)) || !json.Valid(line) {
			line, _ = json.Marshal(map[string]string{"unreadable": string(line)}) // Text always marshals.
		}
		if err := write(slices.Concat(head, line[1:], []byte("\n"))); err != nil {
			return err
		}
	}
}

// Spend prints the totals of the sessions in scope.
func (c Console) Spend(ctx context.Context, scope store.Scope, by []store.Dimension, format listing.Format) error {
	totals, err := c.Store.Sessions.Totals(ctx, scope, by...)
	if err != nil {
		return err
	}
	return spend.Write(c.Out, totals, by, format)
}
