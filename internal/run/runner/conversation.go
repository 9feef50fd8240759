package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// Resume is a conversation for an agent to go on with.
type Resume struct {
	agent.Conversation
	// Prompt takes the place of the job's, which is for an agent that cannot resume after all.
	Prompt string
}

// Inbox has the messages that come for an agent while it runs.
type Inbox interface {
	// Next waits for one. It returns false once ctx has ended.
	Next(ctx context.Context) (text string, ok bool)
	// Heard is called as the model is given each of them, in order.
	Heard()
}

// retelling is an [Inbox] that can give another run of an agent the messages that an earlier one took, and
// counts each as heard once. Next and Heard may each have a goroutine, since they share no field that changes.
type retelling struct {
	// inbox is nil for a job that has none.
	inbox Inbox
	taken []string
	// given and heard count within a run, and everHeard is the most that any run has heard.
	given, heard, everHeard int
}

// rewind comes between runs.
func (r *retelling) rewind() { r.given, r.heard = 0, 0 }

func (r *retelling) Next(ctx context.Context) (string, bool) {
	if r.inbox == nil {
		<-ctx.Done()
		return "", false
	}
	if r.given == len(r.taken) {
		text, ok := r.inbox.Next(ctx)
		if !ok {
			return "", false
		}
		r.taken = append(r.taken, text)
	}
	r.given++
	return r.taken[r.given-1], true
}

func (r *retelling) Heard() {
	if r.heard++; r.heard > r.everHeard && r.inbox != nil {
		r.everHeard++
		r.inbox.Heard()
	}
}

// openInput returns an agent's standard input. For one that takes messages, that stays open for them while
// it is working. The caller must call done once the agent has ended.
func openInput(working context.Context, descriptor agent.Descriptor, inbox Inbox, prompt string) (_ io.Reader, done func()) {
	r, w := io.Pipe()
	working, stop := context.WithCancel(working)
	var feeding sync.WaitGroup
	feeding.Go(func() {
		defer w.Close()
		_, err := io.WriteString(w, prompt)
		if descriptor.Message == nil {
			return
		}
		for err == nil {
			text, ok := inbox.Next(working)
			if !ok {
				return
			}
			_, err = io.WriteString(w, descriptor.Message(text))
		}
		<-working.Done()
	})
	return r, func() {
		stop()
		_ = r.Close()
		feeding.Wait()
	}
}

// tellPeer passes the inbox's messages to a peer while it is working. The caller must call done once it has ended.
func tellPeer(working context.Context, peer agent.Peer, inbox Inbox) (done func()) {
	var telling sync.WaitGroup
	telling.Go(func() {
		for {
			text, ok := inbox.Next(working)
			if !ok {
				return
			}
			peer.Tell(text)
		}
	})
	return telling.Wait
}

// cancelGrace is how long a peer has to end its turn before it is signalled.
const cancelGrace = 2 * time.Second

// cancelFirst returns a run that, when its context ends, asks the peer to stop before it ends the process.
func cancelFirst(peer agent.Peer, run runFunc) runFunc {
	return func(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
		alive, kill := context.WithCancel(context.WithoutCancel(ctx))
		defer kill()
		defer context.AfterFunc(ctx, func() {
			time.AfterFunc(cancelGrace, kill)
			select {
			case <-peer.Cancel():
				kill()
			case <-alive.Done():
			}
		})()
		exit, err := run(alive, cmd)
		if err == nil || errors.Is(err, context.Canceled) {
			err = cmp.Or(ctx.Err(), err)
		}
		return exit, err
	}
}

// LeftConversation returns the conversation of a job that was killed, given its [Workspace.TempDir].
func LeftConversation(role roles.Role, tempDir string) agent.Conversation {
	descriptor, _ := agent.Lookup(role.Agent.Kind)
	jobs, _ := os.ReadDir(tempDir)
	for _, job := range jobs {
		layout, err := sandbox.Spec{Mode: role.Sandbox.Mode, Scratch: scratchDir(filepath.Join(tempDir, job.Name()), mainName)}.Layout()
		if err != nil || !descriptor.Resumes() {
			break
		}
		if found := descriptor.Conversations.Read(layout.HostHome); found.ID != "" {
			return found
		}
	}
	return agent.Conversation{}
}
