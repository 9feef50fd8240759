package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// BenchmarkRoundTrips counts the requests to GitHub that follow one another, REST and git alike, from a label to
// the agent and to the pull request, with a warm mirror. The baseline is the count of all requests.
// Each takes so long that whatever Paddock does not wait for is still under way when it goes on.
func BenchmarkRoundTrips(b *testing.B) {
	const delay = time.Second
	for _, name := range []string{"no-roles-files", "both-roles-files"} {
		b.Run(name, func(b *testing.B) {
			files := fakehub.Files{"README.md": "# Widgets\n"}
			if name == "both-roles-files" {
				files[".github/paddock.yml"] = "roles: {}\n"
			}
			w := newWorld(b, setup{yaml: fixer("date +%s%N >x"), github: unpaced, files: files})
			if len(files) > 1 {
				w.createRepo("acme/.github", files)
			}
			w.spawn()
			w.hub.PauseDeliveries()
			w.deliverFix()
			w.finished(1)
			w.waitFor("every token to be revoked", func() bool {
				return !slices.ContainsFunc(w.hub.Tokens(), func(token fakehub.Token) bool { return !token.Revoked })
			})

			trace := w.hub.Trace(delay)
			w.deliverFix()
			equal(b, "outcome", w.finished(2).Outcome, roles.PROpened)
			nanoseconds, err := strconv.ParseInt(strings.TrimSpace(w.repo.Tree(w.repo.Pulls()[1].Head)["x"].Content), 10, 64)
			w.must(err)
			started := time.Unix(0, nanoseconds)
			requests := trace.Requests()
			agent := slices.IndexFunc(requests, func(r fakehub.Request) bool { return r.Arrived.Add(delay).After(started) })
			pull := 1 + slices.IndexFunc(requests, func(r fakehub.Request) bool {
				return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/pulls")
			})
			if testing.Verbose() {
				for _, r := range requests {
					b.Log(r.Depth, r.Arrived.Sub(requests[0].Arrived).Round(time.Millisecond), r.Method, r.Path)
				}
			}
			report := func(name string, agent, pull int) {
				b.Run(name, func(b *testing.B) {
					reportTimes(b, 0)
					b.ReportMetric(float64(agent), "before-agent")
					b.ReportMetric(float64(pull), "to-pull-request")
				})
			}
			report("baseline-all", agent, pull)
			report("serial", requests[agent-1].Depth, requests[pull-1].Depth)
		})
	}
}

// BenchmarkFirstModelRequest is the median time from a label's delivery to the real Claude Code's first request,
// with a warm mirror, and with 50 ms added to each request to GitHub. It takes turns with a GitHub that adds nothing.
func BenchmarkFirstModelRequest(b *testing.B) {
	const rounds = 5
	w, model, spawn := cliWorld(b, "claude", fakemodel.Say("Done."))
	spawn()
	w.hub.PauseDeliveries()
	sessions := 0
	measure := func(delay time.Duration) time.Duration {
		w.hub.Trace(delay)
		earlier := len(model.Asked())
		began := w.deliverFix()
		sessions++
		if outcome := w.finished(sessions).Outcome; outcome == roles.Failed {
			b.Fatal("the session failed")
		}
		return model.Asked()[earlier].Sub(began)
	}
	measure(0)
	const delay = 50 * time.Millisecond
	var near, far []time.Duration
	for range rounds {
		near, far = append(near, measure(0)), append(far, measure(delay))
	}
	b.Run("baseline-no-delay", func(b *testing.B) { reportTimes(b, testenv.Median(near)) })
	b.Run(fmt.Sprint(delay, "-a-request"), func(b *testing.B) { reportTimes(b, testenv.Median(far)) })
}

// deliverFix puts the label "fix" on a new issue, and delivers only that. Deliveries must be held.
func (w *world) deliverFix() (began time.Time) {
	w.openLabelled("fix")
	deliveries := w.hub.Deliveries()
	began = time.Now()
	w.hub.Redeliver(w.tb.Context(), deliveries[len(deliveries)-1].ID)
	return began
}
