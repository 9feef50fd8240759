package fakehub

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/uuid"
	"github.com/gorilla/mux"
)

var attachmentLink = regexp.MustCompile(`/user-attachments/assets/([\w-]+)`)

// attachment is a file that somebody has uploaded with a text.
type attachment struct {
	repo      *Repo
	content   []byte
	signature string
}

// Attach uploads a file, and returns its address for use in a text. In a private repository no token can fetch
// that. The text's body_html, in the media type "full", has a signed address that anybody can.
func (r *Repo) Attach(content []byte) (address string) {
	h, id := r.hub, uuid.NewString()
	defer h.change()()
	if h.attachments == nil {
		h.attachments = map[string]attachment{}
	}
	h.attachments[id] = attachment{r, content, rand.Text()}
	return h.url + "/user-attachments/assets/" + id
}

func (h *Hub) serveAttachment(w http.ResponseWriter, req *http.Request) {
	unlock := h.view()
	a, found := h.attachments[mux.Vars(req)["id"]]
	allowed := found && (a.repo.public || req.URL.Query().Get("token") == a.signature)
	unlock()
	if !allowed {
		http.NotFound(w, req)
		return
	}
	_, _ = w.Write(a.content) //nolint:gosec // It is what a test has uploaded.
}

// rendered adds body_html to a text, or to each of a list, if the call asks for that. Only attachments are rendered.
func (h *Hub) rendered(c *call, doc document) document {
	if c.repo == nil || !strings.Contains(c.request.Header.Get("Accept"), "full+json") {
		return doc
	}
	var items []document
	if json.Unmarshal(doc, &items) == nil {
		return encode(list(items, func(item document) document { return h.rendered(c, item) }))
	}
	var text commentRequest
	if json.Unmarshal(doc, &text) != nil {
		return doc
	}
	var page strings.Builder
	page.WriteString("<p>" + html.EscapeString(text.Body) + "</p>")
	for _, link := range attachmentLink.FindAllStringSubmatch(text.Body, -1) {
		if a := h.attachments[link[1]]; a.repo == c.repo {
			fmt.Fprintf(&page, `<img src="%s/storage/user/1/files/%s?v=1&amp;token=%s" alt="">`, h.url, link[1], a.signature)
		}
	}
	return join(doc, field("body_html", page.String()))
}
