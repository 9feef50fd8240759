// Package listing writes a command's rows as a table, as JSON or as CSV, as they come.
package listing

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/internal/text/terminal"
)

// Format is a way to write rows.
type Format int

// The formats. JSON is one array of the rows themselves, and takes no notice of the columns.
const (
	Table Format = iota
	JSON
	CSV
)

// Column is one cell of each row.
type Column[T any] struct {
	// Name is the heading, which a table has in upper case.
	Name  string
	Value func(T) string
	// Detail leaves the column out of a table, which has to fit a terminal.
	Detail bool
}

// Writer writes rows. Give it a buffered writer if they are many.
type Writer[T any] interface {
	Write(row T) error
	// Close ends a list that is whole. Without it JSON is left invalid, so that a part cannot pass for all.
	Close() error
}

// New returns a Writer whose memory does not grow with the rows.
func New[T any](w io.Writer, format Format, columns []Column[T]) Writer[T] {
	switch format {
	case JSON:
		return &jsonWriter[T]{w: w}
	case CSV:
		out := &csvWriter[T]{w: csv.NewWriter(w), columns: columns, toTerminal: terminal.Is(w)}
		_ = out.w.Write(headings(columns, strings.ToLower)) // The next flush reports a failure.
		return out
	default:
		columns = slices.DeleteFunc(slices.Clone(columns), func(c Column[T]) bool { return c.Detail })
		out := &tableWriter[T]{w: w, columns: columns, widths: make([]int, len(columns))}
		out.hold(headings(columns, strings.ToUpper))
		return out
	}
}

func headings[T any](columns []Column[T], spell func(string) string) (row []string) {
	for _, c := range columns {
		row = append(row, spell(c.Name))
	}
	return row
}

func cells[T any](columns []Column[T], row T, harmless func(string) string) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = harmless(c.Value(row))
	}
	return all
}

type jsonWriter[T any] struct {
	w     io.Writer
	begun bool
}

func (j *jsonWriter[T]) Write(row T) error {
	data, err := json.MarshalIndent(row, "  ", "  ")
	if err != nil {
		return err
	}
	before := ",\n  "
	if !j.begun {
		before, j.begun = "[\n  ", true
	}
	_, err = j.w.Write(append([]byte(before), data...))
	return err
}

func (j *jsonWriter[T]) Close() error {
	end := "\n]\n"
	if !j.begun {
		end = "[]\n"
	}
	_, err := io.WriteString(j.w, end)
	return err
}

type csvWriter[T any] struct {
	w          *csv.Writer
	columns    []Column[T]
	toTerminal bool
}

// formula matches where a spreadsheet would begin one: at the start of a cell, or after what it may take
// for the end of a cell or, having done so, of a row.
var formula = regexp.MustCompile(`(^|[;\t\r\n])([\pZ\pC"]*[-=+@－＝＋＠])`)

func (c *csvWriter[T]) harmless(text string) string {
	if c.toTerminal {
		text = terminal.Safe(text)
	}
	return formula.ReplaceAllString(text, "$1'$2")
}

func (c *csvWriter[T]) Write(row T) error {
	if err := c.w.Write(cells(c.columns, row, c.harmless)); err != nil {
		return err
	}
	return c.Close()
}

func (c *csvWriter[T]) Close() error {
	c.w.Flush()
	return c.w.Error()
}

const (
	// heldRows is how many rows a table measures before it writes them. Columns only ever widen.
	heldRows = 200
	// maxPadding keeps one long cell from pushing every row's later columns aside.
	maxPadding = 60
)

type tableWriter[T any] struct {
	w       io.Writer
	columns []Column[T]
	widths  []int
	held    [][]string
}

func (t *tableWriter[T]) hold(row []string) {
	for i, cell := range row {
		t.widths[i] = max(t.widths[i], min(utf8.RuneCountInString(cell), maxPadding))
	}
	t.held = append(t.held, row)
}

func (t *tableWriter[T]) Write(row T) error {
	if t.hold(cells(t.columns, row, markdown.Visible)); len(t.held) < heldRows {
		return nil
	}
	return t.Close()
}

func (t *tableWriter[T]) Close() error {
	var text strings.Builder
	for _, row := range t.held {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", 2+max(0, t.widths[i]-utf8.RuneCountInString(cell))))
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	t.held = t.held[:0]
	_, err := io.WriteString(t.w, text.String())
	return err
}

// Rounded drops the noise of a sum in binary.
func Rounded(usd float64) float64 { return math.Round(usd*1e9) / 1e9 }

// Dollars has cents in a table, and every digit in CSV.
func Dollars(usd float64, format Format) string {
	if format == Table && (usd == 0 || usd >= 0.01) {
		return strconv.FormatFloat(usd, 'f', 2, 64)
	}
	return strconv.FormatFloat(Rounded(usd), 'f', -1, 64)
}
