// Command paddock runs coding agents on GitHub issues, each in the sandbox that its role names.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/paddock-app/paddock/internal/text/terminal"
)

func main() {
	os.Exit(run())
}

// exitError ends the program with a status of its own. A nil err prints nothing.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func run() int {
	err := newRootCommand().ExecuteContext(context.Background())
	if err == nil {
		return 0
	}
	status := 1
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "paddock:", terminal.Safe(err.Error())) // It may quote an agent.
	}
	return status
}
