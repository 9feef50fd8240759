package prompt

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// minSide is the least width or height, in pixels, at which a person is taken to have seen an image.
const minSide = 16

// attachmentID captures the start of the UUID in an attachment's address.
var attachmentID = regexp.MustCompile(`([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// ImageName returns what a prompt calls the image at an address. Only attachments can be told apart.
func ImageName(address string) string {
	if id := attachmentID.FindStringSubmatch(address); id != nil {
		return "image-" + id[1]
	}
	return "image"
}

// Images returns the addresses of the images that people show in the prompt's texts, each once. Those of
// the triggers come first and those of outsiders' comments last.
func (s Session) Images() []string {
	texts := append([]Comment{{Author: s.Subject.Author, Body: s.Subject.Body, Trigger: true}}, s.Comments...)
	texts = slices.DeleteFunc(texts, s.tooLate)
	slices.Reverse(texts)
	slices.SortStableFunc(texts, func(a, b Comment) int { return cmp.Compare(a.rank(), b.rank()) })
	var addresses []string
	seen, unread := map[string]bool{"": true}, maxRead
	for _, c := range texts {
		mayHave := strings.Contains(c.Body, "![") || strings.Contains(strings.ToLower(c.Body), "<img")
		if !mayHave || len(c.Body) > unread || strings.HasSuffix(c.Author.Login, "[bot]") {
			continue
		}
		unread -= len(c.Body)
		if root, ok := parse(c.Body); ok {
			eachImage(root, func(address string) {
				if !seen[address] {
					seen[address], addresses = true, append(addresses, address)
				}
			})
		}
	}
	return addresses
}

func eachImage(parent *html.Node, found func(address string)) {
	for n := range parent.ChildNodes() {
		if n.Type != html.ElementNode || hidden(n) {
			continue
		}
		if n.Data == "img" && !tiny(n) {
			address, _ := attribute(n, "src")
			found(strings.TrimSpace(address))
		}
		eachImage(n, found)
	}
}

func tiny(img *html.Node) bool {
	return slices.ContainsFunc([]string{"width", "height"}, func(side string) bool {
		value, _ := attribute(img, side)
		pixels, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value), "px"), 64)
		return err == nil && pixels < minSide
	})
}
