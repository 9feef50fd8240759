package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// subdivisionFlag matches the only emoji that are spelt with tag characters: the flags of England, Scotland and Wales.
var subdivisionFlag = regexp.MustCompile("^\U0001f3f4\U000e0067\U000e0062" +
	"(?:\U000e0065\U000e006e\U000e0067|\U000e0073\U000e0063\U000e0074|\U000e0077\U000e006c\U000e0073)\U000e007f")

// MapFunc returns s with each character replaced by what replace returns for it, and invalid UTF-8 by
// U+FFFD. It leaves alone those that cannot be seen themselves but shape the visible text around them, such
// as the joiner in a Persian word or in an emoji. They count only where their script needs them, and never
// in runs, so they cannot carry a hidden text.
func MapFunc(s string, replace func(rune) string) string {
	var b strings.Builder
	b.Grow(len(s))
	var before rune
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		after, _ := utf8.DecodeRuneInString(s[size:])
		switch {
		case r == '\U0001f3f4' && subdivisionFlag.MatchString(s):
			size = len(subdivisionFlag.FindString(s))
			b.WriteString(s[:size])
		case r >= utf8.RuneSelf && shapes(before, r, after):
			b.WriteRune(r)
		default:
			b.WriteString(replace(r))
		}
		before, s = r, s[size:]
	}
	return b.String()
}

func shapes(before, r, after rune) bool {
	switch {
	case unicode.Is(unicode.Prepended_Concatenation_Mark, r): // These are drawn.
		return true
	case joiner(r):
		return !joiner(before) && (joins(before) || joins(after) && unicode.IsLetter(after))
	case r == '\ufe0e' || r == '\ufe0f': // text or emoji
		return before >= utf8.RuneSelf && unicode.In(before, unicode.S, unicode.P) || before == 'ℹ' || after == '\u20e3' && before < utf8.RuneSelf
	case '\ufe00' <= r && r <= '\ufe02', '\U000e0100' <= r && r <= '\U000e011f': // a glyph's variants
		return unicode.In(before, unicode.Han, unicode.Myanmar, unicode.Phags_Pa) || before >= utf8.RuneSelf && unicode.Is(unicode.Sm, before)
	case '\u180b' <= r && r <= '\u180f':
		return unicode.Is(unicode.Mongolian, before) && (unicode.IsLetter(before) || r == '\u180e' && before != r)
	case r == '\u200b': // between words that have no space
		return unicode.In(before, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
	case r == '\u200e' || r == '\u200f' || r == '\u061c': // the direction of punctuation and digits
		return rightToLeft(before) || rightToLeft(after)
	case r == '\u034f': // the order of marks
		return rightToLeft(before)
	}
	return false
}

// joins reports whether a joiner beside r can change what is shown: r is of a script other than the
// European and East Asian ones, or is a part of an emoji.
func joins(r rune) bool {
	return r >= '\u0590' && r != utf8.RuneError && (r == '\ufe0f' || unicode.In(r, unicode.L, unicode.M, unicode.S) &&
		!unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Han, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

func rightToLeft(r rune) bool {
	return !unicode.Is(unicode.Cf, r) && unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}
