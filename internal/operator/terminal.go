package operator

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

// copyLog gives a file or a pipe a log's own bytes. A terminal would obey the agent's escape
// sequences, which can hide lines or set the clipboard.
func copyLog(out io.Writer, log io.Reader) error {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return copyVisibly(out, log)
	}
	_, err := io.Copy(out, log)
	return err
}

// copyVisibly spells out every control character but a newline and a tab.
func copyVisibly(out io.Writer, log io.Reader) error {
	from, to := bufio.NewReader(log), bufio.NewWriter(out)
	for {
		r, _, err := from.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return to.Flush()
		case err != nil:
			return errors.Join(err, to.Flush())
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			_, err = to.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			_, err = to.WriteRune(r)
		}
		if err != nil {
			return err
		}
	}
}
