// Package demo is `paddock demo`: the real service takes one labelled issue of a local GitHub
// through the stock roles' review loop.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/paddock-app/paddock/sandbox"
)

// Options are the command's flags.
type Options struct {
	Mode sandbox.Mode
	// Agent is one of [Agents].
	Agent string
	// Keep serves the results until the context ends, and leaves their directory behind.
	Keep bool
}

// Run tells the story on out. It fails unless the issue became a pull request, comments and a check run.
func Run(ctx context.Context, opts Options, out io.Writer) (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("the demo needs git, which is not on PATH")
	}
	plan, err := newPlan(ctx, opts)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "paddock-demo-")
	if err != nil {
		return err
	}
	if !opts.Keep {
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s, err := openStage(ctx, dir, plan, fail)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	story := story{out: out, stage: s, plan: plan}
	number := s.Repo.OpenIssue(maintainer, issueTitle, issueBody)
	s.Repo.Label(maintainer, number, label)
	story.begin(number)

	if plan.Model == nil {
		if corrected, err := s.correct(ctx, number); err != nil {
			return s.WithLog(err)
		} else if corrected {
			story.say("While the agent works, the maintainer comments: %s", correction)
		}
	}
	sessions, err := s.awaitSessions(ctx, number, story.ended)
	if err != nil {
		return s.WithLog(err)
	}
	story.results(number, sessions[0])
	if err = verify(plan, sessions, s.Repo); err == nil {
		err = story.receipt(ctx, sessions[0])
	}
	if err != nil {
		err = s.WithLog(fmt.Errorf("the demo did not work: %w", err))
	}
	if opts.Keep && err == nil {
		s.startExtras()
	}
	story.end(err == nil)
	if opts.Keep {
		<-ctx.Done()
	}
	return err
}
