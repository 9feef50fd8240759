package fakehub

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/mux"
)

const (
	jsonType = "application/json; charset=utf-8"

	maxRequestBytes = 10 << 20
	defaultPageSize = 30
	maxPageSize     = 100
)

// Exchange is one REST request and the hub's answer to it.
type Exchange struct {
	// Route is the operation's path in GitHub's OpenAPI description. It is empty if the hub has no such operation.
	Route       string
	Params      map[string]string
	Request     *http.Request
	RequestBody []byte
	Status      int
	Header      http.Header
	Body        []byte
}

// call is a REST request on its way through a handler, which runs with the hub locked.
type call struct {
	request *http.Request
	body    []byte
	vars    map[string]string
	header  http.Header // of the answer

	token   *Token
	repo    *Repo
	subject *subject
}

func (h *Hub) serveREST(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c, err := newCall(w, r)
		if err != nil {
			return // the client went away, or sent more than any operation takes
		}
		c.header.Set("Content-Type", jsonType)
		status := rt.status
		body, err := h.answer(rt, c)
		if err != nil {
			refused := h.asRefusal(err)
			status, body = refused.status, refused.json()
			maps.Copy(c.header, refused.header)
		}
		if h.cfg.Observe != nil {
			h.cfg.Observe(Exchange{
				Route: strings.ReplaceAll(rt.path, ":.+", ""), Params: c.vars, Request: r, RequestBody: c.body,
				Status: status, Header: c.header.Clone(), Body: body,
			})
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func newCall(w http.ResponseWriter, r *http.Request) (*call, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		writeJSON(w, http.StatusRequestEntityTooLarge, (&refusal{message: err.Error()}).json())
		return nil, err
	}
	c := &call{request: r, body: body, vars: map[string]string{}, header: w.Header()}
	for name, escaped := range mux.Vars(r) {
		c.vars[name], _ = url.PathUnescape(escaped) // net/http has refused a path that does not unescape
	}
	return c, nil
}

func writeJSON(w http.ResponseWriter, status int, body document) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (h *Hub) answer(rt route, c *call) (document, error) {
	switch version := c.request.Header.Get("X-GitHub-Api-Version"); version {
	case "", "2022-11-28", "2026-03-10":
	default:
		return nil, refuse(http.StatusGone, "API version "+version+" is not supported")
	}
	defer h.change()()
	if err := rt.admit(c); err != nil {
		return nil, err
	}
	doc, err := rt.handle(c)
	return h.rendered(c, doc), err
}

// decode reads the request's JSON into the value that into points to. No body leaves it as it is.
func (c *call) decode(into any) error {
	if len(c.body) == 0 {
		return nil
	}
	if !json.Valid(c.body) {
		return refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if err := json.Unmarshal(c.body, into); err != nil {
		return unprocessable("Invalid request. " + err.Error())
	}
	return nil
}

// id returns a numeric path parameter, or zero, which identifies nothing.
func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.vars[name], 10, 64)
	return id
}

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

// page returns the part of items that the call asks for, and links to the rest.
func page[T any](c *call, items []T) []T {
	size, number := c.pageSize(), 1
	last := (len(items) + size - 1) / size
	if n, _ := strconv.Atoi(c.query("page")); n > 0 {
		number = min(n, last+1)
	}
	if number < last {
		c.header.Set("Link", c.link("page", strconv.Itoa(number+1), "next")+", "+c.link("page", strconv.Itoa(last), "last"))
	}
	return items[min((number-1)*size, len(items)):min(number*size, len(items))]
}

func (c *call) pageSize() int {
	if n, _ := strconv.Atoi(c.query("per_page")); n > 0 {
		return min(n, maxPageSize)
	}
	return defaultPageSize
}

// link is an entry of the Link header: the call's own address, with one parameter changed.
func (c *call) link(parameter, value, relation string) string {
	query := c.request.URL.Query()
	query.Set(parameter, value)
	return fmt.Sprintf(`<https://%s%s?%s>; rel=%q`, c.request.Host, c.request.URL.EscapedPath(), query.Encode(), relation)
}
