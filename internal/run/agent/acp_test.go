package agent

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	acpHello   = `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1}}` + "\n"
	acpSession = `{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}` + "\n"
	acpTurnEnd = `{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}` + "\n"
)

func acpUpdateLine(update string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":` + update + "}}\n"
}

func openACP(options Options) (Peer, io.Reader) {
	options.Command = []string{"agent"}
	peer := newACPClient(options).(Peer)
	peer.Input("Fix the fence.")
	return peer, peer.Open(io.Discard)
}

func TestAnACPAgentThatWillNotAnswerIsStopped(t *testing.T) {
	for output, want := range map[string]string{
		"":                  "did not answer initialize in 2m0s; check that agent.command",
		"Open this link:\n": `did not answer initialize in 2m0s, and printed "Open this link:"`,
		acpHello:            "did not answer session/new in 3m0s",

		acpHello + acpSession + "50%..." + acpTurnEnd:                      `session/prompt a line of its own, and printed "50%...{`,
		acpHello + acpSession + strings.ReplaceAll(acpTurnEnd, ",", ",\n"): "session/prompt a line of its own",
	} {
		synctest.Test(t, func(t *testing.T) {
			peer, _ := openACP(Options{MCPStartTimeout: time.Minute})
			running, monitor := Watch(t.Context(), peer, Budget{})
			feed(monitor, output, 7)
			<-running.Done()
			if result, _ := monitor.Stopped(); !strings.Contains(result.Failure, want) {
				t.Errorf("the failure is %q, want %q", result.Failure, want)
			}
		})
	}
}

func TestAnACPAgentThatOnlyLogsAnAnswerGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, _ := openACP(Options{})
		feed(peer, acpHello+acpSession+"debug: "+acpTurnEnd+acpUpdateLine(`{"sessionUpdate":"tool_call","toolCallId":"a"}`), 7)
		time.Sleep(time.Hour)
		if peer.Progress() != Working {
			t.Error(peer.Result(0).Failure)
		}
	})
}

func TestAMessageWaitsUntilAnACPAgentIsBetweenTools(t *testing.T) {
	begin := acpUpdateLine(`{"sessionUpdate":"tool_call","toolCallId":"a"}`)
	other := strings.Replace(begin, `"a"`, `"b"`, 1)
	end := acpUpdateLine(`{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"failed"}`)
	for name, test := range map[string]struct {
		output           string
		cancelled, heard bool
	}{
		"no tool yet":         {},
		"a tool runs":         {output: begin},
		"one of two has done": {output: begin + other + end},
		"the tool has ended":  {output: begin + end, cancelled: true},
		"the turn has ended":  {output: begin + acpTurnEnd, heard: true},
		"the turn has failed": {output: begin + strings.Replace(acpTurnEnd, "end_turn", "refusal", 1)},
	} {
		heard := false
		peer, stdin := openACP(Options{Heard: func() { heard = true }})
		peer.Tell("Paint it.")
		feed(peer, acpHello+acpSession+test.output, 7)
		peer.Result(0)
		sent, _ := io.ReadAll(stdin)
		if strings.Contains(string(sent), "session/cancel") != test.cancelled || strings.Contains(string(sent), "Paint it.") != test.heard || heard != test.heard {
			t.Errorf("%s: heard is %t after\n%s", name, heard, sent)
		}
	}
}

func TestWhatCountsAsAFlood(t *testing.T) {
	const room = 1 << 20
	text := strings.Repeat("x", 30_000)
	thought := acpUpdateLine(`{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"` + text + `"}}`)
	for name, test := range map[string]struct {
		output string
		pause  time.Duration
		floods bool
	}{
		"thoughts":                    {output: thought, floods: true},
		"thoughts in the next minute": {output: thought, pause: time.Minute + time.Second},
		"a command's repeated output": {output: acpUpdateLine(`{"sessionUpdate":"tool_call_update","toolCallId":"a","rawOutput":"` + text + `"}`)},
		"a line with no end":          {output: text, floods: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			peer, _ := openACP(Options{})
			feed(peer, acpHello+acpSession+acpUpdateLine(`{"sessionUpdate":"tool_call","toolCallId":"a"}`), 7)
			_, _ = peer.Write([]byte(strings.Repeat("\n", (maxFlow-room)/minMessage)))
			time.Sleep(test.pause)
			_, _ = peer.Write([]byte(strings.Repeat(test.output, 2*room/len(text))))
			feed(peer, acpTurnEnd, 7)
			if failure := peer.Result(0).Failure; strings.Contains(failure, "flooded its output") != test.floods || failure != "" && !test.floods {
				t.Errorf("%s: the failure is %q", name, failure)
			}
		})
	}
}

func TestOnlyTheLatestStepsAreRetold(t *testing.T) {
	home := t.TempDir()
	var journal acpJournal
	journal.open(home, false)
	journal.add(Entry{Kind: EntrySaid, Text: "first"})
	for range 100 {
		journal.add(Entry{Kind: EntryResult, Text: strings.Repeat("x", MaxSummary)})
	}
	journal.add(Entry{Kind: EntrySaid, Text: "latest"})
	journal.close()
	retold := journal.open(home, true)
	journal.close()
	if len(retold) > maxRetold+1000 || strings.Contains(retold, `"first"`) || !strings.Contains(retold, `"latest"`) {
		t.Errorf("%d bytes are retold, from %.300q", len(retold), retold)
	}
	defer journal.close()
	if retold := journal.open(home, false); retold != "" {
		t.Errorf("a new conversation is told %.300q", retold)
	}
}
