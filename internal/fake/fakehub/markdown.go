package fakehub

import (
	"html/template"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

func (h *Hub) render(source string) template.HTML {
	return markdown.HTML(source, func(address string) string { return h.link("", address).URL })
}
