package service

import "errors"

// Part is what one process does of the service's work. It is the value of `serve --only`.
type Part string

// The parts.
const (
	All Part = ""
	// Web receives deliveries and serves the pages.
	Web Part = "web"
	// Worker does the jobs and runs the sessions. It answers only health checks.
	Worker Part = "worker"
)

func (p Part) String() string { return string(p) }

// Type names the flag's value in the help.
func (Part) Type() string { return "web|worker" }

// Set reads the flag.
func (p *Part) Set(text string) error {
	if *p = Part(text); *p != Web && *p != Worker {
		return errors.New("use web or worker, or leave it out to do both")
	}
	return nil
}
