package yamldoc

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	utf "golang.org/x/text/encoding/unicode"
)

// decode returns the text of a UTF-8 or UTF-16 file, without a byte order mark and with LF line ends.
func decode(data []byte) (string, *fault) {
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = utf.UTF16(order, utf.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return "", &fault{1, "the file is not valid UTF-16", "save it as UTF-8"}
		}
	}
	text := strings.TrimLeft(string(data), "\uFEFF")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	line := 1
	for _, r := range text {
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError:
			return "", &fault{line, "the line is neither UTF-8 nor UTF-16", "save the file as UTF-8"}
		case r != '\t' && unicode.IsControl(r):
			return "", &fault{line, fmt.Sprintf("the line holds the control character %U", r), "remove it, and save the file as UTF-8"}
		}
	}
	return text, nil
}

// utf16Order recognises UTF-16 by its byte order mark, or by the zero half of a first ASCII character.
func utf16Order(data []byte) (utf.Endianness, bool) {
	switch {
	case len(data) < 2:
		return utf.LittleEndian, false
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0:
		return utf.BigEndian, true
	default:
		return utf.LittleEndian, bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || data[1] == 0
	}
}
