package setup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Console asks questions of a terminal or of a pipe. Once a pipe has ended, each gets its default.
type Console struct {
	lines *bufio.Scanner
	// terminal is nil unless the answers are typed.
	terminal *os.File

	mu  sync.Mutex
	out io.Writer
}

// NewConsole returns a console that reads one answer a line from in.
func NewConsole(in io.Reader, out io.Writer) *Console {
	c := &Console{lines: bufio.NewScanner(in), out: out}
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		c.terminal = file
	}
	return c
}

// Attended reports whether somebody is there to answer.
func (c *Console) Attended() bool { return c.terminal != nil }

// Confirm asks a question whose default is yes.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	answer, err := c.ask(ctx, question+" [Y/n]", c.readLine)
	return err == nil && strings.HasPrefix(strings.ToLower(cmp.Or(answer, "y")), "y"), err
}

func (c *Console) write(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprint(c.out, text)
}

func (c *Console) say(format string, args ...any) { c.write(fmt.Sprintf(format+"\n", args...)) }

// askUntil repeats a question until check accepts the answer. A pipe gets one try.
func (c *Console) askUntil(ctx context.Context, question string, read func() (string, error), check func(answer string) error) error {
	for {
		answer, err := c.ask(ctx, question, read)
		if err != nil {
			return err
		}
		if err = check(answer); err == nil || !c.Attended() {
			return err
		}
		c.say("%v", err)
	}
}

func (c *Console) ask(ctx context.Context, question string, read func() (string, error)) (string, error) {
	if c.Attended() {
		// An interrupt must not leave the echo off.
		if state, err := term.GetState(int(c.terminal.Fd())); err == nil {
			defer term.Restore(int(c.terminal.Fd()), state) //nolint:errcheck // The terminal is gone.
		}
	} else {
		defer c.write("\n")
	}
	c.write(question + " ")
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("interrupted")
	case err := <-done:
		return strings.TrimSpace(answer), err
	}
}

func (c *Console) readLine() (string, error) {
	switch {
	case c.lines.Scan():
		return c.lines.Text(), nil
	case c.lines.Err() != nil:
		return "", fmt.Errorf("read an answer: %w", c.lines.Err())
	case c.Attended():
		return "", errors.New("no answer was given")
	}
	return "", nil
}

// readSecret is readLine without a terminal's echo.
func (c *Console) readSecret() (string, error) {
	if !c.Attended() {
		return c.readLine()
	}
	defer c.write("\n")
	secret, err := term.ReadPassword(int(c.terminal.Fd()))
	return string(secret), err
}
