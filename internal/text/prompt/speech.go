package prompt

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// Speech is what the author of a body says in their own voice: the text that GitHub shows of it, without
// quotations and code. Each block is on a line of its own.
type Speech string

const (
	// codeSpan stands in a Speech for inline code.
	codeSpan = '\ufffc'
	maxWords = 200
)

// mailHistory matches the start of a notification that a mail program has quoted without marks, as Outlook does.
// GitHub may have masked its own address.
var mailHistory = regexp.MustCompile(`(?m)^From: .*(?:notifications@|\*\*\*@\*\*\*)`)

// SpeechOf returns the speech in a body. It reports false, and returns the whole source, if the body is too
// large or too full of markup to tell.
func SpeechOf(body string) (Speech, bool) {
	body = mailHistory.Split(body, 2)[0]
	root, ok := parse(strings.TrimPrefix(body, "\ufeff"))
	if !ok {
		return Speech(body), false
	}
	var b strings.Builder
	writeSpeech(&b, root)
	return Speech(strings.TrimSpace(b.String())), true
}

func writeSpeech(b *strings.Builder, parent *html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type == html.TextNode {
			b.WriteString(visible(n.Data))
		}
		if n.Type != html.ElementNode || hidden(n) {
			continue
		}
		switch n.Data {
		case "blockquote", "pre", "br":
			b.WriteByte('\n')
		case "code", "tt", "samp", "q":
			b.WriteRune(codeSpan)
		case "a", "em", "i", "strong", "b", "span", "del", "s", "ins", "sub", "sup", "kbd":
			writeSpeech(b, n)
		default:
			b.WriteByte('\n')
			writeSpeech(b, n)
			b.WriteByte('\n')
		}
	}
}

// Find reports whether the speech has a mention or a command, in any case. One that starts with a letter or
// a digit is an ordinary word too, so it counts only at the very start.
//
// words are what follows it up to the end of a line or, if nothing does, what goes before it on its own.
func (s Speech) Find(command string) (words string, found bool) {
	text := string(s)
	first, _ := utf8.DecodeRuneInString(command)
	for _, at := range regexp.MustCompile(`(?i)`+regexp.QuoteMeta(command)).FindAllStringIndex(text, -1) {
		before, after := text[:at[0]], text[at[1]:]
		if before != "" && (unicode.IsLetter(first) || unicode.IsDigit(first) || joinsBefore(before, first)) || joinsAfter(after) {
			continue
		}
		if words = Speech(after).Words(); words == "" {
			words = Speech(before[strings.LastIndexByte(before, '\n')+1:]).Words()
		}
		return words, true
	}
	return "", false
}

// Around returns the [Speech.Words] of each line that has a mention or a command, as they read without it.
func (s Speech) Around(command string) (lines []string) {
	pattern := regexp.MustCompile(`(?i)\pZ*` + regexp.QuoteMeta(command))
	for line := range strings.Lines(string(s)) {
		if !pattern.MatchString(line) {
			continue
		}
		if _, found := Speech(line).Find(command); found {
			lines = append(lines, Speech(pattern.ReplaceAllString(line, "")).Words())
		}
	}
	return lines
}

var anyMention = regexp.MustCompile(`@([A-Za-z0-9][\w-]*)(/\w)?`)

// FirstMention returns the index of the first @name of a person, or of a team of the account owner, or -1.
// Any other name with a slash is a package's, such as @types/node.
func (s Speech) FirstMention(owner string) int {
	for _, at := range anyMention.FindAllStringSubmatchIndex(string(s), -1) {
		name, hasSlash := string(s[at[2]:at[3]]), at[4] >= 0
		if !joinsBefore(string(s[:at[0]]), '@') && (!hasSlash || strings.EqualFold(name, owner)) {
			return at[0]
		}
	}
	return -1
}

// Words returns the start of the first line that says anything, without the punctuation around it.
func (s Speech) Words() string {
	filler := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) && !strings.ContainsRune("@/#?", r) }
	first, _, _ := strings.Cut(strings.TrimLeftFunc(string(s), filler), "\n")
	return strings.TrimRightFunc(strings.Join(strings.Fields(markdown.Truncate(first, maxWords)), " "), filler)
}

// joinsBefore reports whether a command that starts with first would be the end of a word, a path or an address.
func joinsBefore(before string, first rune) bool {
	r, _ := utf8.DecodeLastRuneInString(before)
	return inWord(r) || strings.ContainsRune(`/\=&#@+%`, r) || first == '/' && (r == codeSpan || strings.ContainsRune(".~*)}]>$-", r))
}

// joinsAfter reports whether a command would be the start of a longer name, a path or an address.
func joinsAfter(after string) bool {
	r, size := utf8.DecodeRuneInString(after)
	next, _ := utf8.DecodeRuneInString(after[size:])
	return inWord(r) || r == '/' || strings.ContainsRune("-.@", r) && inWord(next)
}

// inWord leaves out the scripts that put no space between a name and the next word.
func inWord(r rune) bool {
	return r == '_' || unicode.IsDigit(r) ||
		unicode.IsLetter(r) && !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
