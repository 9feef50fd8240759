package web

import (
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
)

// How much of each the page of a running session shows.
const (
	shownRefusals   = 5
	shownSetupLines = 10
)

// activity is what a session is doing now. It is zero once that has finished, and has only
// the phase for a viewer who may not read the logs.
type activity struct {
	Phase string
	// Setup is the end of set-up's output, while that runs.
	Setup []agent.Entry
	// Messages are what people have written to the agent.
	Messages []record.Message
	// Refusals are the latest that the page does not have yet, and next is where to look for more.
	Refusals []decision
	next     position
}

func phase(s *record.Session) string {
	switch run := s.Run; {
	case s.State == record.Finished:
		return ""
	case s.CancelReason != "":
		return "Stopping, because " + s.CancelReason
	case s.State == record.Queued:
		return "Waiting in the queue"
	case s.State == record.Publishing && s.Outputs.ApprovedBy != "":
		return "Publishing the work, which " + s.Outputs.ApprovedBy + " approved"
	case s.State == record.Publishing:
		return "Checking the result, and writing it to GitHub"
	case settingUp(s):
		return "Setting up the workspace and the sandbox"
	case run.Outcome == "" && run.Verification.Mending:
		return fmt.Sprintf("The agent is mending a failed verification, in turn %d", run.Turns)
	case run.Outcome == "" && run.Turns > 1:
		return fmt.Sprintf("The agent is at work, in turn %d", run.Turns)
	case run.Outcome == "":
		return "The agent is at work"
	case run.Work.State != record.InWorkspace && len(s.Role.Verify) > 0 && run.Verification.Verdict == "":
		return "Verifying the work on a fresh checkout"
	default:
		return "Collecting the agent's work"
	}
}

func settingUp(s *record.Session) bool {
	return s.State == record.Running && s.Run.Outcome == "" && !s.Run.Work.Running
}

func readActivity(req *sessionRequest) (now activity, err error) {
	s := req.session
	if now.Phase = phase(s); now.Phase == "" || req.withheld != "" {
		return now, nil
	}
	if now.Messages, err = readMessages(req); err != nil {
		return now, err
	}
	if settingUp(s) {
		if now.Setup, err = readEnd(storedLog{req, record.SetupStream}); err != nil {
			return now, err
		}
	}
	from, err := req.position("refusals")
	if err == nil {
		now.next, _, err = storedLog{req, record.DecisionsStream}.chunks().scan(from, false, now.addRefusal)
	}
	return now, err
}

func (a *activity) addRefusal(line []byte) (enough bool) {
	d, refused := parseRefusal(line)
	if !refused {
		return false
	}
	a.Refusals = append(slices.DeleteFunc(a.Refusals, func(earlier decision) bool { return earlier.Action == d.Action && earlier.Target == d.Target }), d)
	a.Refusals = a.Refusals[max(0, len(a.Refusals)-shownRefusals):]
	return false
}

// readMessages returns those that the session has taken, and then those that wait for it.
func readMessages(req *sessionRequest) ([]record.Message, error) {
	s := req.session
	messages := slices.Concat(s.Messages(), s.Run.Told, s.Run.Untold)
	waiting, err := req.store.Triggers.WaitingIn(req.ctx(), s.Slot())
	for _, trigger := range waiting {
		if s.Takes(trigger) {
			messages = append(messages, trigger.Messages()...)
		}
	}
	return slices.DeleteFunc(messages, func(m record.Message) bool { return !m.Member }), err
}

func readEnd(log storedLog) ([]agent.Entry, error) {
	end, err := log.end()
	if err != nil {
		return nil, err
	}
	lines := 0
	from, err := log.chunks().rewind(end, func([]byte) bool { lines++; return lines == shownSetupLines })
	if err != nil {
		return nil, err
	}
	output := newTranscript(agent.Command)
	_, _, err = log.chunks().until(end).scan(from, true, output.add)
	return output.entries, err
}
