package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ewhauser/gbash/commands"
)

// grep is the one command that is not the library's. That one prints absolute paths, lacks
// --exclude-dir and reads all its input before it prints a line, and agents live on grep.
type grep struct {
	name string
	// dialect is E or F for egrep and fgrep.
	dialect string
}

func (g grep) Name() string { return g.name }

func (g grep) Run(ctx context.Context, inv *commands.Invocation) error {
	const exitTrouble = 2
	options, err := parseGrep(ctx, inv, g.dialect)
	if err != nil {
		return commands.Exitf(inv, exitTrouble, "%s: %v", g.name, err)
	}
	s := &search{grepOptions: options, inv: inv, in: bufio.NewReaderSize(nil, 64<<10), out: bufio.NewWriter(inv.Stdout)}
	for _, name := range s.files {
		if err = s.operand(ctx, name); err != nil {
			break
		}
	}
	if err = errors.Join(err, s.out.Flush()); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	switch {
	case s.matched && (s.quiet || !s.troubled):
		return nil
	case s.troubled:
		return &commands.ExitError{Code: exitTrouble}
	default:
		return &commands.ExitError{Code: 1}
	}
}

// errEnough ends a quiet search at its first match.
var errEnough = errors.New("found a match")

type search struct {
	*grepOptions
	inv *commands.Invocation
	in  *bufio.Reader
	out *bufio.Writer

	matched, troubled, printed bool
}

func (s *search) complain(name string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if s.troubled = true; !s.silent {
		text := err.Error()
		fmt.Fprintf(s.inv.Stderr, "grep: %s: %s\n", name, strings.ToUpper(text[:1])+text[1:])
	}
}

// operand searches a name from the command line. An empty one is the working directory, unnamed.
func (s *search) operand(ctx context.Context, name string) error {
	if name == "-" {
		return s.scan(ctx, "(standard input)", s.inv.Stdin)
	}
	found, err := s.inv.FS.Stat(ctx, name)
	switch {
	case err != nil:
		s.complain(name, err)
	case found.IsDir() && s.recursive:
		s.withNames = !s.withoutNames
		return s.walk(ctx, name)
	default:
		return s.file(ctx, name)
	}
	return nil
}

func (s *search) walk(ctx context.Context, dir string) error {
	entries, err := s.inv.FS.ReadDir(ctx, dir)
	if err != nil {
		s.complain(dir, err)
	}
	if dir != "" {
		dir = strings.TrimRight(dir, "/") + "/"
	}
	for _, entry := range entries {
		err = nil
		if entry.IsDir() && !matchesAny(s.excludeDirs, entry.Name()) {
			err = s.walk(ctx, dir+entry.Name())
		} else if entry.Type().IsRegular() {
			err = s.file(ctx, dir+entry.Name())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(strings.TrimSuffix(glob, "/"), name) // a malformed glob matches nothing
		return matched
	})
}

func (s *search) file(ctx context.Context, name string) error {
	if base := path.Base(name); matchesAny(s.excludes, base) || s.includes != nil && !matchesAny(s.includes, base) {
		return nil
	}
	file, err := s.inv.FS.OpenFile(ctx, name, os.O_RDONLY, 0)
	if err != nil {
		s.complain(name, err)
		return ctx.Err()
	}
	defer file.Close()
	return s.scan(ctx, name, file)
}

func (s *search) scan(ctx context.Context, name string, r io.Reader) error {
	s.in.Reset(r)
	_, _ = s.in.Peek(1) // an error comes again below
	start, _ := s.in.Peek(s.in.Buffered())
	binary := !s.text && bytes.IndexByte(start, 0) >= 0
	if binary && s.skipBinary {
		return nil
	}
	count, err := s.lines(ctx, name, !binary && !s.count && !s.list && !s.listMissing && !s.quiet)
	s.matched = s.matched || count > 0
	switch {
	case err != nil:
		return err
	case s.quiet && count > 0:
		return errEnough
	case s.quiet:
	case s.list && count > 0, s.listMissing && count == 0:
		_, _ = s.out.WriteString(name + s.afterName("\n"))
	case s.list || s.listMissing:
	case s.count:
		s.print(name, 0, ":", []byte(strconv.Itoa(count)))
	case binary && count > 0:
		fmt.Fprintf(s.inv.Stderr, "grep: %s: binary file matches\n", name)
	}
	return nil
}

// lines counts the selected lines of the input, and prints them with their context if show is set.
func (s *search) lines(ctx context.Context, name string, show bool) (count int, err error) {
	limit := s.maxCount
	if !show && !s.count && limit != 0 {
		limit = 1
	}
	context := surroundings{search: s, name: name}
	for number := 1; count != limit || context.owed > 0; number++ {
		line, err := s.readLine(ctx, name)
		if line == nil {
			return count, err
		}
		selected := count != limit && s.selects(line)
		if selected {
			count++
		}
		if show {
			context.add(number, line, selected)
		}
	}
	return count, nil
}

// readLine returns nil at the end. Before it may have to wait, it sends on what has been found.
func (s *search) readLine(ctx context.Context, name string) ([]byte, error) {
	if s.in.Buffered() == 0 {
		if err := errors.Join(ctx.Err(), s.out.Flush()); err != nil {
			return nil, err
		}
	}
	line, err := s.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		var rest []byte
		line = bytes.Clone(line)
		rest, err = s.in.ReadBytes('\n')
		line = append(line, rest...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.complain(name, err)
	}
	if len(line) == 0 {
		return nil, nil
	}
	return bytes.TrimSuffix(line, []byte("\n")), nil
}

func (s *search) selects(line []byte) bool {
	if s.word {
		return len(s.matches(line)) > 0 != s.invert
	}
	return s.pattern.Match(line) != s.invert
}

func (s *search) matches(line []byte) [][]int {
	return slices.DeleteFunc(s.pattern.FindAllIndex(line, -1), func(at []int) bool {
		return s.word && (at[0] > 0 && isWordByte(line[at[0]-1]) || at[1] < len(line) && isWordByte(line[at[1]]))
	})
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' || b >= 0x80
}

func (s *search) afterName(usual string) string {
	if s.null {
		return "\x00"
	}
	return usual
}

// print leaves errors to the next Flush, which repeats them.
func (s *search) print(name string, number int, separator string, text []byte) {
	if s.withNames {
		_, _ = s.out.WriteString(name + s.afterName(separator))
	}
	if s.numbers && number > 0 {
		_, _ = s.out.WriteString(strconv.Itoa(number) + separator)
	}
	_, _ = s.out.Write(text)
	_ = s.out.WriteByte('\n')
}

// surroundings prints one file's selected lines with the lines around them.
type surroundings struct {
	*search
	name string
	// held are the latest lines that were not printed, owed is how many more must be, and last is the
	// number of the latest that was.
	held       [][]byte
	owed, last int
}

func (c *surroundings) add(number int, line []byte, selected bool) {
	switch {
	case selected && c.only:
		for _, at := range c.matches(line) {
			if at[1] > at[0] {
				c.print(c.name, number, ":", line[at[0]:at[1]])
			}
		}
	case selected:
		first := number - len(c.held)
		if c.printed && c.before+c.after > 0 && (c.last == 0 || first > c.last+1) {
			_, _ = c.out.WriteString("--\n")
		}
		for i, held := range c.held {
			c.print(c.name, first+i, "-", held)
		}
		c.print(c.name, number, ":", line)
		c.held, c.owed, c.last, c.printed = nil, c.after, number, true
	case c.owed > 0:
		c.print(c.name, number, "-", line)
		c.owed, c.last = c.owed-1, number
	case c.before > 0:
		c.held = append(c.held[max(len(c.held)+1-c.before, 0):], bytes.Clone(line))
	}
}
