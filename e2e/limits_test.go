package e2e

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/roles"
)

func TestSlowClientIsDroppedAndHoldsUpNobody(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("true")})
	slow, err := net.Dial("tcp", strings.TrimPrefix(w.serve(), "http://"))
	w.must(err)
	defer slow.Close()
	w.must(slow.SetDeadline(time.Now().Add(patience)))
	_, err = fmt.Fprint(slow, "POST /webhook HTTP/1.1\r\nHost: paddock\r\n")
	w.must(err)

	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	_, err = io.ReadAll(slow)
	w.must(err)
}

func TestTranscriptIsCutAtItsLimitAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("head -c 70000000 /dev/zero; echo; echo The end.")})
	w.spawn()
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Done)
	contains(t, w.lastComment(number), "The end.")
	transcript := w.mustPaddock("sessions", "logs", session.ID)
	equal(t, "mebibytes, rounded", (len(transcript)+1<<19)>>20, 64)
	contains(t, transcript[len(transcript)-100:], "the transcript reached its limit of 64 MiB")
}
