// Package terminal keeps other people's text from steering a terminal, where an escape sequence can
// hide lines or set the clipboard.
package terminal

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Safe spells out, as in a Go string, each character that would turn the text around and each control
// character but a newline and a tab.
func Safe(text string) string {
	var safe strings.Builder
	_ = copySafely(&safe, strings.NewReader(text)) // Neither can fail.
	return safe.String()
}

// Copy gives a terminal the [Safe] form of what it reads, and a file or a pipe the bytes themselves.
func Copy(w io.Writer, r io.Reader) error {
	if Is(w) {
		return copySafely(w, r)
	}
	_, err := io.Copy(w, r)
	return err
}

func copySafely(w io.Writer, r io.Reader) error {
	from, to := bufio.NewReader(r), bufio.NewWriter(w)
	for {
		char, _, err := from.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return to.Flush()
		case err != nil:
			return errors.Join(err, to.Flush())
		case char != '\n' && char != '\t' && unicode.In(char, unicode.Cc, unicode.Bidi_Control):
			_, err = to.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		default:
			_, err = to.WriteRune(char)
		}
		if err != nil {
			return err
		}
	}
}
