package toolbox

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/record"
)

type pad struct{ text string }

func (p *pad) Read(context.Context) (string, error)       { return p.text, nil }
func (p *pad) Write(_ context.Context, text string) error { p.text = text; return nil }

func TestNotesThatWereNotShownAreNotReplaced(t *testing.T) {
	for name, test := range map[string]struct {
		stored, tools string
		reads         bool
		refusal       string
	}{
		"unread":                  {"Old.", "notes_read notes_write", false, "call notes_read"},
		"read":                    {"Old.", "notes_read notes_write", true, ""},
		"none yet":                {"", "notes_read notes_write", false, ""},
		"a role that cannot read": {"Old.", "notes_write", false, ""},
	} {
		notes, s := &pad{test.stored}, &record.Session{}
		s.Role.Tools = strings.Fields(test.tools)
		tools := New(Config{Session: s, Notebook: notes, Secrets: &secret.Set{}, Taint: &Taint{Log: &shelf{}}})
		if test.reads {
			_, _ = tools.Notes(t.Context())
		}
		for _, text := range []string{"New.", "Newer."} {
			_, err := tools.SetNotes(t.Context(), text)
			if saved := notes.text == text; saved != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Errorf("%s: the notes are %q after %v", name, notes.text, err)
			}
		}
	}
}
