package e2e

import (
	"bytes"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

func TestImagesReachTheAgentOrThePersonIsTold(t *testing.T) {
	w := start(t, fixer(`cat >prompt.txt; sed -n 's/^- "\(.*png\)"$/\1/p' prompt.txt | xargs -n1 head -c4 | tr -cd A-Z >seen.txt`))
	picture := func(width int) []byte {
		var b bytes.Buffer
		w.must(png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 20))))
		return b.Bytes()
	}
	show := func(content []byte) string { return "![](" + w.repo.Attach(content) + ")\n" }
	screenshot := w.repo.Attach(picture(20))
	number := w.repo.OpenIssue(writer, "Title", `<img width="400" src="`+screenshot+`">`+"\n\n"+
		show([]byte("<svg/>"))+show(picture(20)[:45])+show(picture(8001))+show(make([]byte, 4<<20))+
		"![]("+w.hub.URL()+"/acme/widgets/raw/main/a.png)\n\n"+
		"<!-- "+show(picture(20))+" -->\n\n"+`<img width="1" src="`+w.repo.Attach(picture(20))+`">`)
	var many strings.Builder
	for range 11 {
		many.WriteString(show(picture(20)))
	}
	w.repo.Comment("stranger", number, many.String())
	w.repo.Label(writer, number, "fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)

	tree, name := w.repo.Tree(issueBranch), "image-"+screenshot[len(screenshot)-36:][:8]
	equal(t, "the work", strings.Join(slices.Sorted(maps.Keys(tree)), " "), "README.md prompt.txt seen.txt")
	equal(t, "the images", tree["seen.txt"].Content, strings.Repeat("PNG", 10))
	contains(t, tree["prompt.txt"].Content, "["+name+"]", name+".png")
	contains(t, w.lastComment(number), "did not get 7 images", "not a PNG", "damaged", "8000 pixels", "3500 KiB", "not an attachment", "at most 10")
}
