package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"syscall"
)

// MaxConversation bounds, in bytes, a conversation that can be resumed.
const MaxConversation = 32 << 20

// Conversation is all that an agent needs to go on where it stopped. The agent wrote it, so it is untrusted.
type Conversation struct {
	// ID is a UUID, or empty if there is no conversation.
	ID  string
	Log []byte
}

// Conversations says where in its home an agent logs each conversation, as lines in a file whose name ends
// with the id and ".jsonl".
type Conversations struct {
	// Pattern matches those files. The run's own has the name that sorts first.
	Pattern string
	// Restored, with the id for its verb, is a path at which the agent finds one.
	Restored string
	// Totals marks the lines that hold running totals. They are dropped, so that each run counts only its own usage.
	Totals string
	// StepsOnly says that the log has no prompts, so an agent that resumes needs its whole prompt and its images again.
	StepsOnly bool
}

// Resumes reports whether the agent can go on with a conversation, given [Options.Resume].
func (d Descriptor) Resumes() bool { return d.Conversations != Conversations{} }

var conversationID = regexp.MustCompile(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl$`)

// Read returns the conversation in a home directory. It is zero if there is none that can be resumed.
func (c Conversations) Read(home string) Conversation {
	root, err := os.OpenRoot(home)
	if err != nil {
		return Conversation{}
	}
	defer root.Close()
	names, _ := fs.Glob(unblocked{root}, c.Pattern)
	if names = slices.DeleteFunc(names, func(name string) bool { return !conversationID.MatchString(name) }); len(names) == 0 {
		return Conversation{}
	}
	name := slices.MinFunc(names, func(a, b string) int { return cmp.Compare(path.Base(a), path.Base(b)) })
	file, err := unblocked{root}.Open(name)
	if err != nil {
		return Conversation{}
	}
	defer file.Close()
	whole, err := io.ReadAll(io.LimitReader(file, MaxConversation+1))
	if err != nil || len(whole) == 0 || len(whole) > MaxConversation {
		return Conversation{}
	}
	found := Conversation{ID: conversationID.FindStringSubmatch(name)[1]}
	for line := range bytes.Lines(whole) {
		// A kill can cut the last line short.
		if bytes.HasSuffix(line, []byte("\n")) && (c.Totals == "" || !bytes.Contains(line, []byte(c.Totals))) {
			found.Log = append(found.Log, line...)
		}
	}
	return found
}

// unblocked opens files without waiting for a named pipe's writer.
type unblocked struct{ root *os.Root }

func (u unblocked) Open(name string) (fs.File, error) {
	return u.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Restore puts a conversation in a home directory, where a container's user can add to it.
func (c Conversations) Restore(home string, conversation Conversation) error {
	if name := conversation.ID + ".jsonl"; conversationID.FindString(name) != name {
		return fmt.Errorf("%q is no conversation's id", conversation.ID)
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	name := fmt.Sprintf(c.Restored, conversation.ID)
	err = errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, conversation.Log, 0o666), root.Chmod(name, 0o666))
	for dir := path.Dir(name); err == nil && path.Dir(dir) != "."; dir = path.Dir(dir) {
		err = root.Chmod(dir, 0o777)
	}
	return err
}

// Remove takes away a conversation that was restored.
func (c Conversations) Remove(home, id string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(fmt.Sprintf(c.Restored, id))
}
