// Package try is `paddock try`: the real service runs one session on a copy of a local checkout, which
// it finds on a local stand-in for GitHub.
package try

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/text/terminal"
	"github.com/paddock-app/paddock/roles"
)

// DefaultRepo is the copy's name, unless the person gives another.
const DefaultRepo = "local/checkout"

// maxPromptChars is the most that an issue holds.
const maxPromptChars = 65536

// Trial is one session to run.
type Trial struct {
	Checkout *Checkout
	// Config is the operator's file as it applies to Repo, which is "owner/name".
	Config *config.Config
	Repo   string
	// Role has all of its layers.
	Role   roles.Role
	Prompt string
	// Keep saves the session's files even if the output has all of its work.
	Keep bool
	// Out gets the report and the diff, and Progress everything else.
	Out, Progress io.Writer
}

// Run returns the session's outcome. When ctx ends the session is cancelled, and still reported.
func (t Trial) Run(ctx context.Context) (outcome roles.Outcome, err error) {
	t.Role = withBaseURL(t.Config, t.Role)
	if err := errors.Join(checkPrompt(t.Prompt), checkAgent(t.Config, t.Role)); err != nil {
		return "", err
	}
	// The files are listed first, since the temporary directory may lie among them.
	files, err := t.Checkout.files(ctx, t.Config.HiddenPaths())
	if err != nil {
		return "", err
	}
	dir, err := makeTempDir()
	if err != nil {
		return "", err
	}
	var sessionToSave string
	defer func() {
		if sessionToSave != "" {
			err = errors.Join(err, t.save(dir, sessionToSave))
		} else {
			err = errors.Join(err, purge.Tree(dir))
		}
	}()
	s, err := openStage(dir, t.Repo)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	t.say("Copying %s. GitHub is a local stand-in, so nothing is pushed or posted anywhere.", t.Checkout.Top)
	for _, note := range files.notes {
		t.say("%s", note)
	}
	start, err := s.copy.fill(ctx, t.Checkout, files)
	if err == nil {
		err = errors.Join(s.Repo.AdoptLFS(), s.start(ctx, t))
	}
	if err != nil {
		return "", err
	}
	t.say("Running %s in mode %s, for at most %s. Ctrl-C stops it.", t.Role.Name, t.Role.Sandbox.Mode, t.Role.Timeout)
	session, err := s.await(ctx, func() { t.say("Stopping the session. Press Ctrl-C again to discard its work.") })
	if err != nil {
		sessionToSave = session.ID
		return "", err
	}
	work, err := s.collect(context.WithoutCancel(ctx), &session, start)
	if err == nil {
		err = t.print(&session, work)
	}
	if err != nil || t.Keep || work.incomplete {
		sessionToSave = session.ID
	}
	t.say("Session %s ended as %s.", session.ID, session.Outcome)
	return session.Outcome, err
}

func (t Trial) say(format string, args ...any) {
	fmt.Fprintln(t.Progress, terminal.Safe(fmt.Sprintf(format, args...)))
}

func checkPrompt(prompt string) error {
	switch {
	case strings.TrimSpace(prompt) == "":
		return errors.New(`say what the role should do, as in --prompt "Fix the failing test"`)
	case utf8.RuneCountInString(prompt) > maxPromptChars:
		return fmt.Errorf("--prompt is longer than an issue's %d characters; put the details in a file of the checkout", maxPromptChars)
	}
	return nil
}

func makeTempDir() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "paddock-try-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a directory with room for a copy of the checkout", err)
	}
	return dir, nil
}

// save leaves the directory behind, with an operator's file by which `paddock sessions` finds its store.
func (t Trial) save(dir, session string) error {
	operatorFile := filepath.Join(dir, "paddock.yml")
	t.say("Saved the session in %s; delete that when you are done. To read it: paddock sessions --config %s logs %s", dir, operatorFile, session)
	return errors.Join(os.WriteFile(operatorFile, []byte("data_dir: "+dataName+"\n"), 0o600), purge.Tree(filepath.Join(dir, local.HubDir)))
}
