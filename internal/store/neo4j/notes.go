// Package neo4j keeps a role's notes in Neo4j Agent Memory: one conversation for each repository and
// role, in which every message is a whole version of the notes.
package neo4j

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	pageSize = 200
	// maxPages ends a search through a workspace that ignores the filter and never ends its list.
	maxPages = 500
	// blank stands for empty notes, since a message must have content.
	blank = "(no notes)"
)

// Notebook is the notes of one role in one repository. It is not safe for concurrent use.
type Notebook struct {
	service Service
	owner   string
	// conversation is empty until it has been found.
	conversation string
}

// Notebook returns the notes that are kept under owner, which must name a repository and a role.
func (s Service) Notebook(owner string) *Notebook { return &Notebook{service: s, owner: owner} }

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Read returns the latest version, or "" if there is none.
func (n *Notebook) Read(ctx context.Context) (string, error) {
	if err := n.find(ctx); err != nil || n.conversation == "" {
		return "", err
	}
	// Messages come newest first and cannot be paged, so the latest is asked for alone.
	list, err := ask[struct{ Messages []message }](ctx, n.service, http.MethodGet, n.messages()+"?limit=1", nil)
	if err != nil || len(list.Messages) == 0 || list.Messages[0].Content == blank {
		return "", n.forgetIfGone(err)
	}
	return list.Messages[0].Content, nil
}

// Write adds a version.
func (n *Notebook) Write(ctx context.Context, text string) error {
	err := n.find(ctx)
	if err == nil && n.conversation == "" {
		err = n.create(ctx)
	}
	if err != nil {
		return err
	}
	_, err = ask[struct{}](ctx, n.service, http.MethodPost, n.messages(), encode(message{Role: "assistant", Content: cmp.Or(text, blank)}))
	return n.forgetIfGone(err)
}

func (n *Notebook) messages() string {
	return "/conversations/" + url.PathEscape(n.conversation) + "/messages"
}

// forgetIfGone lets the next call start again after somebody has deleted the conversation.
func (n *Notebook) forgetIfGone(err error) error {
	if refused, ok := errors.AsType[*statusError](err); ok && refused.status == http.StatusNotFound {
		n.conversation = ""
	}
	return err
}

type conversation struct {
	ID      string    `json:"id,omitempty"`
	Owner   string    `json:"userId"`
	Created timestamp `json:"createdAt,omitzero"`
}

// timestamp is a time of which the service promises only that it is a string. One that cannot be read is zero.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(data []byte) error {
	// Neo4j may add the zone's name in brackets, or leave the zone out.
	text, _, _ := strings.Cut(strings.Trim(string(data), `"`), "[")
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05"} {
		if parsed, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			t.Time = parsed
			break
		}
	}
	return nil
}

// find looks for the owner's conversation. A lost answer or a race can make two, so everyone takes
// the oldest. The service may ignore the filter, so the owner of each is checked.
func (n *Notebook) find(ctx context.Context) error {
	if n.conversation != "" {
		return nil
	}
	var oldest conversation
	query := url.Values{"userId": {n.owner}, "limit": {strconv.Itoa(pageSize)}}
	for range maxPages {
		page, err := ask[struct {
			Conversations []conversation
			Next          string `json:"next_cursor"`
		}](ctx, n.service, http.MethodGet, "/conversations?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		for _, c := range page.Conversations {
			if c.Owner == n.owner && (oldest.ID == "" || cmp.Or(c.Created.Compare(oldest.Created.Time), cmp.Compare(c.ID, oldest.ID)) < 0) {
				oldest = c
			}
		}
		if page.Next == "" {
			n.conversation = oldest.ID
			return nil
		}
		query.Set("cursor", page.Next)
	}
	return errors.New("the notes service lists too many conversations; the operator can give Paddock a workspace of its own")
}

func (n *Notebook) create(ctx context.Context) error {
	created, err := ask[conversation](ctx, n.service, http.MethodPost, "/conversations", encode(conversation{Owner: n.owner}))
	if err == nil {
		err = n.find(ctx)
	}
	if err != nil {
		return err
	}
	if n.conversation = cmp.Or(n.conversation, created.ID); n.conversation == "" {
		return errors.New("the notes service made a conversation and gave no id for it")
	}
	return nil
}
