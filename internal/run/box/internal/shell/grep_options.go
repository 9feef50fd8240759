package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/ewhauser/gbash/commands"
	"github.com/spf13/pflag"
)

// grepOptions are those of GNU grep that are in common use.
type grepOptions struct {
	pattern *regexp.Regexp
	files   []string

	invert, word, only                      bool
	count, list, listMissing, quiet, silent bool
	numbers, withNames, withoutNames, null  bool
	recursive, text, skipBinary             bool
	before, after, maxCount                 int
	includes, excludes, excludeDirs         []string
}

func parseGrep(ctx context.Context, inv *commands.Invocation, dialect string) (*grepOptions, error) {
	o := &grepOptions{}
	flags := pflag.NewFlagSet("grep", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var ignoreCase, wholeLine, ignored bool
	for spelling, value := range map[string]*bool{
		"v invert-match": &o.invert, "w word-regexp": &o.word, "o only-matching": &o.only, "i ignore-case": &ignoreCase, "x line-regexp": &wholeLine,
		"c count": &o.count, "l files-with-matches": &o.list, "L files-without-match": &o.listMissing, "q quiet": &o.quiet, "s no-messages": &o.silent,
		"n line-number": &o.numbers, "H with-filename": &o.withNames, "h no-filename": &o.withoutNames, "Z null": &o.null,
		"r recursive": &o.recursive, "R dereference-recursive": &o.recursive, "a text": &o.text, "I skip-binary": &o.skipBinary, " line-buffered": &ignored,
	} {
		short, long, _ := strings.Cut(spelling, " ")
		flags.BoolVarP(value, long, short, false, "")
	}
	for short, long := range map[string]string{"G": "basic-regexp", "E": "extended-regexp", "F": "fixed-strings", "P": "perl-regexp"} {
		flags.BoolFuncP(long, short, "", func(string) error { dialect = short; return nil })
	}
	flags.IntVarP(&o.before, "before-context", "B", 0, "")
	flags.IntVarP(&o.after, "after-context", "A", 0, "")
	flags.IntVarP(&o.maxCount, "max-count", "m", -1, "")
	flags.StringArrayVar(&o.includes, "include", nil, "")
	flags.StringArrayVar(&o.excludes, "exclude", nil, "")
	flags.StringArrayVar(&o.excludeDirs, "exclude-dir", nil, "")
	around, binaryFiles := flags.IntP("context", "C", 0, ""), flags.String("binary-files", "", "")
	given, patternFiles := flags.StringArrayP("regexp", "e", nil, ""), flags.StringArrayP("file", "f", nil, "")
	for _, name := range []string{"color", "colour"} {
		flags.String(name, "", "")
		flags.Lookup(name).NoOptDefVal = "auto"
	}
	if err := flags.Parse(spellContext(inv.Args)); err != nil {
		return nil, err
	}

	o.files = flags.Args()
	patterns, err := o.takePatterns(ctx, inv, *given, *patternFiles)
	if err != nil {
		return nil, err
	}
	if len(o.files) == 0 {
		if o.files = []string{"-"}; o.recursive {
			o.files = []string{""}
		}
	}
	o.before, o.after = cmp.Or(o.before, *around), cmp.Or(o.after, *around)
	o.text, o.skipBinary = o.text || *binaryFiles == "text", o.skipBinary || *binaryFiles == "without-match"
	o.withNames = (o.withNames || len(o.files) > 1) && !o.withoutNames
	o.pattern, err = compileGrep(patterns, dialect, ignoreCase, wholeLine)
	return o, err
}

// spellContext turns -3 into -C3.
func spellContext(args []string) []string {
	spelt := make([]string, len(args))
	literal := false
	for i, arg := range args {
		if n, err := strconv.Atoi(arg); err == nil && n < 0 && !literal && (i == 0 || args[i-1] != "-e") {
			arg = "-C" + arg[1:]
		}
		spelt[i], literal = arg, literal || arg == "--"
	}
	return spelt
}

// takePatterns takes the first operand unless -e or -f was given.
func (o *grepOptions) takePatterns(ctx context.Context, inv *commands.Invocation, given, files []string) (patterns []string, err error) {
	if len(given)+len(files) == 0 {
		if len(o.files) == 0 {
			return nil, errors.New("no pattern; write grep [OPTION]... PATTERN [FILE]")
		}
		given, o.files = o.files[:1], o.files[1:]
	}
	for _, text := range given {
		patterns = append(patterns, strings.Split(text, "\n")...)
	}
	for _, name := range files {
		text, err := inv.FS.ReadFile(ctx, name)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			patterns = append(patterns, strings.TrimSuffix(line, "\n"))
		}
	}
	return patterns, nil
}

// compileGrep joins patterns of one dialect: G for basic, E for extended, P for Perl's, F for fixed.
func compileGrep(patterns []string, dialect string, ignoreCase, wholeLine bool) (*regexp.Regexp, error) {
	parts := make([]string, len(patterns))
	for i, pattern := range patterns {
		switch dialect {
		case "F":
			pattern = regexp.QuoteMeta(pattern)
		case "G", "E":
			pattern = fromPOSIX(pattern, dialect == "G")
		}
		parts[i] = "(?:" + pattern + ")"
	}
	joined := strings.Join(parts, "|")
	if len(parts) == 0 {
		joined = `[^\x00-\x{10FFFF}]` // nothing matches
	}
	if wholeLine {
		joined = "^(?:" + joined + ")$"
	}
	if ignoreCase {
		joined = "(?i)" + joined
	}
	compiled, err := regexp.Compile(joined)
	if err != nil {
		return nil, fmt.Errorf("%w (back-references and look-around are unavailable)", err)
	}
	if dialect != "P" {
		compiled.Longest()
	}
	return compiled, nil
}

// fromPOSIX respells a pattern for package regexp. In a basic one the operators of a group, a count and
// a choice are those with a backslash.
func fromPOSIX(pattern string, basic bool) string {
	const operators = "(){}|+?"
	var out strings.Builder
	atStart := true
	for rest := pattern; rest != ""; {
		token, size := rest[:1], 1
		switch {
		case token == "[":
			token, size = bracket(rest)
		case token == `\` && len(rest) > 1:
			if token, size = rest[:2], 2; rest[1] == '<' || rest[1] == '>' {
				token = `\b`
			} else if basic && strings.Contains(operators, rest[1:2]) {
				token = rest[1:2]
			}
		case token == "*" && atStart,
			basic && strings.Contains(operators, token),
			basic && token == "^" && !atStart,
			basic && token == "$" && len(rest) > 1 && !strings.HasPrefix(rest, `$\)`) && !strings.HasPrefix(rest, `$\|`):
			token = `\` + token
		}
		out.WriteString(token)
		rest, atStart = rest[size:], token == "(" || token == "|" || token == "^"
	}
	return out.String()
}

// bracket returns the bracket expression at the start of text, in which a backslash is only itself.
func bracket(text string) (token string, size int) {
	size = 1
	for _, leading := range []string{"^", "]"} {
		if strings.HasPrefix(text[size:], leading) {
			size++
		}
	}
	for size < len(text) && text[size] != ']' {
		if class := strings.Index(text[size:], ":]"); strings.HasPrefix(text[size:], "[:") && class > 0 {
			size += class + 1
		}
		size++
	}
	size = min(size+1, len(text))
	return strings.ReplaceAll(text[:size], `\`, `\\`), size
}
