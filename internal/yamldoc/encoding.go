package yamldoc

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decode returns a file's text with LF line ends. The file is UTF-8, unless a byte order mark says UTF-16.
func decode(data []byte) (string, *fault) {
	data, _, err := transform.Bytes(utf.BOMOverride(utf.UTF8.NewDecoder()), data)
	if err != nil {
		return "", &fault{1, "the file cannot be read as text: " + err.Error(), "save it as UTF-8"}
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	line := 1
	for _, r := range text {
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError:
			return "", &fault{line, "the line is neither UTF-8 nor UTF-16", "save the file as UTF-8"}
		case r == 0:
			return "", &fault{line, "the line has a zero byte, as UTF-16 without a byte order mark does", "save the file as UTF-8"}
		case r != '\t' && unicode.IsControl(r):
			return "", &fault{line, fmt.Sprintf("the line holds the control character %U", r), "remove it, and save the file as UTF-8"}
		}
	}
	return text, nil
}
