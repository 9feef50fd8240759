package markdown

import (
	"bytes"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

const (
	// A step is the parser looking at one byte, line or mark. A text may take stepsPerByte for each
	// of its bytes, so that many small texts cost no more than one large one.
	stepsPerByte = 256
	spareSteps   = 64 << 10
	// What a table's cell and a footnote that is passed over cost.
	stepsPerCell, stepsPerNote = 256, 8
	// maxOpenBlocks counts a quotation once and a list twice. The parser matches every line against each.
	maxOpenBlocks = 32
)

// Parse returns the syntax tree of somebody else's Markdown, in a time that is proportional to its
// length. It reports false for a text that would take longer, such as thousands of marks that never
// close. The tree is whole or absent: half of a hidden construct would be visible text.
func Parse(source []byte, extensions ...goldmark.Extender) (root ast.Node, ok bool) {
	m := &meter{Context: parser.NewContext(), left: spareSteps + stepsPerByte*len(source), notes: bytes.Count(source, []byte("]:"))}
	p := goldmark.New(goldmark.WithExtensions(extensions...)).Parser()
	p.AddOptions(parser.WithInlineParsers(util.Prioritized(m, -1)), parser.WithParagraphTransformers(util.Prioritized(m, -1)))
	// The parser has no other way to be stopped, and a bug in it must not end the service either.
	defer func() { ok = recover() == nil }()
	return p.Parse(text.NewReader(source), parser.WithContext(m)), true
}

// meter goes ahead of each part of the parser that can search the same text again and again, and
// charges for the longest search that the part could make.
type meter struct {
	parser.Context
	left int
	// marks counts those of the present block.
	marks int
	// notes is the most footnotes that the text can define.
	notes int
}

func (m *meter) charge(steps int) {
	if m.left -= steps; m.left < 0 {
		panic("the text costs too much to parse")
	}
}

// SetOpenedBlocks is how the parser enters and leaves a block.
func (m *meter) SetOpenedBlocks(blocks []parser.Block) {
	if len(blocks) > maxOpenBlocks {
		panic("the text is nested too deeply")
	}
	m.Context.SetOpenedBlocks(blocks)
}

// Transform charges for the table that a paragraph may be. Short rows are padded to the header's
// width, so a few kilobytes can stand for millions of cells.
func (m *meter) Transform(paragraph *ast.Paragraph, reader text.Reader, _ parser.Context) {
	lines, widest := paragraph.Lines(), 0
	for i := range lines.Len() {
		segment := lines.At(i)
		if line := segment.Value(reader.Source()); len(bytes.Trim(line, "|-: \t\r\n")) == 0 { // as under a header
			widest = max(widest, bytes.Count(line, []byte("|")))
		}
	}
	m.charge(stepsPerCell * widest * lines.Len())
}

// Trigger returns the marks that Parse charges for.
func (*meter) Trigger() []byte { return []byte("*_~[]") }

// Parse charges for one mark, and leaves it to the real parsers.
func (m *meter) Parse(block ast.Node, reader text.Reader, _ parser.Context) ast.Node {
	switch rest, _ := reader.PeekLine(); {
	case bytes.HasPrefix(rest, []byte("](")): // the address may run to the end of the line
		m.charge(block.Lines().Len() + len(rest))
	case rest[0] == ']': // the label is looked for among the lines
		m.charge(block.Lines().Len())
	case bytes.HasPrefix(rest, []byte("[^")): // and a footnote among the others
		m.charge(stepsPerNote * m.notes)
	case rest[0] != '[': // any earlier mark may be the one that this closes
		m.marks++
		m.charge(m.marks)
	}
	return nil
}

// CloseBlock starts the count of marks afresh.
func (m *meter) CloseBlock(ast.Node, text.Reader, parser.Context) { m.marks = 0 }
