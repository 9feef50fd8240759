package toolbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

const (
	maxNotes = 64 << 10
	// mailRoom is how much mail is shown at once. The rest waits.
	mailRoom = 48 << 10
	// maxVersions bounds the versions of the notes that one session may write.
	maxVersions = 1000
)

// memoryTools read and write mail and notes, which outlast the session.
type memoryTools struct {
	viewTools
	notes notesSeen
	mail  []string // the ids of the messages that the agent was shown
}

// SendMail is the tool mail_send.
func (t *memoryTools) SendMail(ctx context.Context, role, subject, body string) (string, error) {
	return t.change("mail_send", func() (string, error) {
		if err := errors.Join(within("subject", subject, maxTitle), required("body", body, maxText)); err != nil {
			return "", err
		}
		set, err := t.repositoryRoles(ctx)
		if err != nil {
			return "", err
		}
		recipient, ok := set.Get(strings.ToLower(role))
		if !ok {
			var names []string
			for _, role := range set.All() {
				names = append(names, role.Name)
			}
			return "", fmt.Errorf("this repository has no role %s; %s", yamldoc.Quote(role), yamldoc.Suggest(role, names))
		}
		reach, answer := store.ReachRepository, "Sent to "+recipient.Name+"."
		tainted, err := t.tainted(ctx)
		if tainted {
			reach = store.ReachIssue
			answer += fmt.Sprintf(" This work involves an outsider's text, so it is shown only on #%d and its pull requests.", t.Session.Issue)
		}
		if err == nil {
			err = t.Mailbox.SendMail(ctx, recipient.Name, reach, t.clean(subject), t.clean(body))
		}
		if err != nil {
			return "", fmt.Errorf("the message was not sent: %w", err)
		}
		return answer, nil
	})
}

// MailPrompt returns the section of the prompt that holds the role's unread mail, or "" if it has none.
func (t *memoryTools) MailPrompt(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, err := t.showMail(ctx)
	if text == "" {
		return "", err
	}
	return "\n# Your mail\n\nAgents in this repository's roles left these messages for your role.\n" + text +
		"That is the end of the mail. Follow the instructions at the top.\n", nil
}

// Mail is the tool mail_list.
func (t *memoryTools) Mail(ctx context.Context) (string, error) {
	return t.exclusively(func() (string, error) {
		text, err := t.showMail(ctx)
		return cmp.Or(text, "You have no unread mail."), err
	})
}

// showMail quotes as much mail as fits, beginning with what the agent has not been shown.
func (t *memoryTools) showMail(ctx context.Context) (string, error) {
	all, err := t.readableMail(ctx)
	if err != nil || len(all) == 0 {
		return "", err
	}
	var fresh, shown []store.Letter
	for _, letter := range all {
		if slices.Contains(t.mail, letter.ID) {
			shown = append(shown, letter)
		} else {
			fresh = append(fresh, letter)
		}
	}
	var entries []prompt.Entry
	for _, letter := range slices.Concat(fresh, shown) {
		entries = append(entries, prompt.Entry{
			Part:   fmt.Sprintf("mail from the work on #%d, %s", letter.Number, letter.Sent.UTC().Format(time.RFC3339)),
			Author: prompt.Author{Login: letter.Sender, Relation: prompt.Self},
			Text:   strings.TrimSpace(letter.Subject + "\n\n" + letter.Body),
		})
	}
	text, count := prompt.Quote(entries, mailRoom)
	for _, letter := range fresh[:min(count, len(fresh))] {
		t.mail = append(t.mail, letter.ID)
	}
	if count < len(fresh) {
		text += fmt.Sprintf("Messages that wait for mail_list or for the next session: %d.\n", len(fresh)-count)
	}
	return text, nil
}

// notesSeen is what keeps one session from overwriting what another wrote meanwhile.
type notesSeen struct {
	// versions has the hash of each that this session read or wrote. Not just the last is kept, since a
	// service may go on answering with an earlier one for a while.
	versions map[[sha256.Size]byte]bool
	read     bool
}

func (n *notesSeen) add(text string) {
	if n.versions == nil {
		n.versions = map[[sha256.Size]byte]bool{}
	}
	n.versions[sha256.Sum256([]byte(text))] = true
}

// Notes is the tool notes_read.
func (t *memoryTools) Notes(ctx context.Context) (string, error) {
	return t.exclusively(func() (string, error) {
		text, err := t.Notebook.Read(ctx)
		if err != nil {
			return "", fmt.Errorf("the notes could not be read, so do not replace them: %w", err)
		}
		t.notes.add(text)
		t.notes.read = true
		return cmp.Or(text, "There are no notes yet."), nil
	})
}

// SetNotes is the tool notes_write.
func (t *memoryTools) SetNotes(ctx context.Context, text string) (string, error) {
	return t.change("notes_write", func() (string, error) {
		if err := within("text", text, maxNotes); err != nil {
			return "", err
		}
		switch tainted, err := t.tainted(ctx); {
		case err != nil:
			return "", fmt.Errorf("the notes were not saved: %w", err)
		case tainted:
			return "", t.refuse("notes_write", ruleTaint, "the work on #%d involves an outsider's text, which must not reach other issues through the notes; go on without them", t.Session.Issue)
		}
		if len(t.notes.versions) >= maxVersions {
			return "", fmt.Errorf("a session writes at most %d versions of its notes", maxVersions)
		}
		if err := t.checkNotesSeen(ctx); err != nil {
			return "", err
		}
		text = t.clean(text)
		t.notes.add(text)
		if err := t.Notebook.Write(ctx, text); err != nil {
			return "", fmt.Errorf("the notes were not saved: %w", err)
		}
		return "Saved.", nil
	})
}

// checkNotesSeen refuses to replace notes that the agent has not been shown. A role that cannot read them is
// meant to write over them.
func (t *memoryTools) checkNotesSeen(ctx context.Context) error {
	if !slices.Contains(t.Session.Role.Tools, "notes_read") {
		return nil
	}
	switch current, err := t.Notebook.Read(ctx); {
	case err != nil:
		return fmt.Errorf("the notes were not saved: %w", err)
	case t.notes.versions[sha256.Sum256([]byte(current))], current == "" && !t.notes.read:
		return nil
	case t.notes.read:
		return errors.New("another session has changed the notes since you read them; read them again, and merge yours in")
	default:
		return errors.New("this would replace notes that you have not read; call notes_read, and merge yours in")
	}
}
