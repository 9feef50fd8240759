package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

const (
	installations = 5
	// speedup makes an hour of GitHub's rate limits pass in three minutes, which the busy installation outruns.
	speedup = 20
)

// soak is labelled issues worked on by one web process and three workers, while everything goes wrong.
type soak struct {
	*world
	random *rand.Rand
	db     *store.Store
	repos  []*fakehub.Repo
	// issues holds the numbers of the labelled issues, by repository.
	issues map[*fakehub.Repo][]int
	labels []string
	// nodes are the web process and then the workers. The last is never killed, so its leaks would add up.
	nodes []*node
	lease time.Duration
	kills int
	// reported is when progress was last logged.
	reported time.Time
}

type node struct {
	*world
	part    string
	process *process
	// back is when a node that was killed starts again.
	back time.Time
}

// TestSoak is short unless PADDOCK_SOAK gives the number of issues, as "make soak" does.
func TestSoak(t *testing.T) {
	t.Parallel()
	issues, full := setting(t, "PADDOCK_SOAK", 10)
	seed, _ := setting(t, "PADDOCK_SOAK_SEED", 1)
	t.Logf("%d issues, seed %d", issues, seed)
	s := newSoak(t, issues, uint64(seed), full)

	began := time.Now()
	s.run(issues)
	s.settle()
	took, waits := time.Since(began).Round(time.Second), 0
	for _, n := range s.nodes {
		waits += strings.Count(n.log.String(), "rate limit is reached")
	}
	outcomes := s.checkResults()
	s.checkLeaks()
	t.Logf("%v in %v, with %d kills, %d faults, %d writes, %d waits for a rate limit and %d requests past a published one",
		outcomes, took, s.kills, s.hub.FaultCount(), s.hub.Writes(), waits, s.hub.Limited())
	if s.kills == 0 || s.hub.FaultCount() == 0 {
		t.Errorf("the soak caused %d kills and %d faults, and needs some of each to show anything", s.kills, s.hub.FaultCount())
	}
	if issues >= 500 && waits == 0 {
		t.Error("no session waited for a rate limit, so the limits were not tested")
	}
	if failed, allowed := outcomes[roles.Failed], 1+issues/75; failed > allowed {
		t.Errorf("%d of %d sessions failed, and at most %d may", failed, issues, allowed)
	}
}

func setting(t *testing.T, name string, fallback int) (value int, set bool) {
	t.Helper()
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value, os.Getenv(name) != ""
}

func newSoak(t *testing.T, issues int, seed uint64, full bool) *soak {
	t.Helper()
	s := &soak{random: rand.New(rand.NewPCG(seed, 0)), issues: map[*fakehub.Repo][]int{}, lease: 6 * time.Second}
	const script = `echo "$PADDOCK_REPO#$PADDOCK_NUMBER" | tee work.txt`
	yaml := fixer(script) + role("read", script)
	s.labels = slices.Repeat([]string{"fix", "read"}, 10)
	if full {
		yaml += role("contain", script, pushes, inImage(testenv.Image(t)))
		s.labels, s.lease = append(s.labels, "contain"), 15*time.Second
	}
	var machine func(string) *world
	s.world, machine = newCluster(t, setup{
		yaml:   fmt.Sprintf("lease: %v\nworkers: 2\n%s", s.lease, yaml),
		github: anyOwner + fmt.Sprintf("write_limits: [{writes: 80, per: %v}, {writes: 500, per: %v}]", time.Minute/speedup, time.Hour/speedup),
	})
	s.db = s.openStore()
	for i := range max(installations, min(20, issues/10)) {
		s.repos = append(s.repos, s.createRepo(fmt.Sprintf("owner%d/repo%d", i%installations, i), fakehub.Files{"README.md": "# Hello\n"}))
	}
	for _, part := range []string{"web", "worker", "worker", "worker"} {
		n := &node{world: machine(""), part: part}
		n.process = n.spawnOnly(part)
		s.nodes = append(s.nodes, n)
	}
	return s
}

// run labels the issues, keeping a backlog, and injects faults and kills until most have finished.
func (s *soak) run(issues int) {
	s.hub.Limit(fakehub.GitHubLimits(speedup))
	s.hub.SetLag(fakehub.Lag{REST: 2, Git: 2, Labels: 2, Pushes: 1})
	// Together a tenth of all requests, REST and git alike.
	for _, fault := range []fakehub.Fault{
		{Chance: 0.04, Status: http.StatusBadGateway},
		{Chance: 0.02},
		{Chance: 0.03, Status: http.StatusGatewayTimeout, LoseReply: true},
		{Chance: 0.012, LoseReply: true},
		// Not all of GitHub's secondary limits are published.
		{Chance: 0.002, Path: "/repos/", Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"2"}}},
	} {
		fault.Seed = s.random.Uint64()
		defer s.hub.Inject(fault)()
	}
	const backlog = 100
	killEvery := min(20, max(1, issues/5))
	opened, nextKill := 0, 1
	s.await(issues*4/5, func(finished int) {
		for ; opened < min(issues, finished+backlog); opened++ {
			s.openIssue()
		}
		if finished >= nextKill {
			nextKill = finished + 1 + s.random.IntN(2*killEvery)
			s.kill(s.nodes[s.random.IntN(len(s.nodes)-1)], issues >= backlog && s.random.IntN(4) == 0)
		}
	})
	for ; opened < issues; opened++ {
		s.openIssue()
	}
	if issues >= backlog {
		s.await(issues, func(int) {})
	}
}

func (s *soak) openIssue() {
	// The first repository is the busy one.
	repo := s.repos[max(0, s.random.IntN(len(s.repos)+4)-4)]
	number := repo.OpenIssue(writer, "Soak", "Please.")
	repo.Label(writer, number, s.labels[s.random.IntN(len(s.labels))])
	s.issues[repo] = append(s.issues[repo], number)
	if s.random.IntN(4) == 0 {
		all := s.hub.Deliveries()
		s.hub.Redeliver(s.tb.Context(), all[len(all)-1-s.random.IntN(min(len(all), 10))].ID)
	}
}

// kill ends a node, which starts again at once or after the others have taken over.
func (s *soak) kill(n *node, outlastLease bool) {
	if n.process == nil {
		return
	}
	s.kills++
	_ = n.process.signal(syscall.SIGKILL)
	n.process, n.back = nil, time.Now()
	if outlastLease {
		n.back = n.back.Add(2 * s.lease)
	}
}

// await calls step, and restarts nodes, until some sessions have finished. It fails if none does for too long.
func (s *soak) await(sessions int, step func(finished int)) {
	for last, since := 0, time.Now(); ; time.Sleep(200 * time.Millisecond) {
		for _, n := range s.nodes {
			if n.process == nil && time.Now().After(n.back) {
				n.process = n.spawnOnly(n.part)
			}
		}
		all := s.listings()
		active := slices.DeleteFunc(slices.Clone(all), func(l store.Listing) bool { return l.State == record.Finished })
		finished := len(all) - len(active)
		if finished >= sessions && !slices.ContainsFunc(s.nodes, func(n *node) bool { return n.process == nil }) {
			return
		}
		if finished > last {
			last, since = finished, time.Now()
		} else if time.Since(since) > 2*waitTimeout {
			s.tb.Fatalf("stuck at %d finished sessions, with these active: %+v", finished, active)
		}
		if time.Since(s.reported) > time.Minute {
			s.reported = time.Now()
			s.tb.Logf("%d finished, %d active, %d kills", finished, len(active), s.kills)
		}
		step(finished)
	}
}

func (s *soak) listings() []store.Listing {
	all, err := s.db.Sessions.List(s.tb.Context(), 1<<30)
	s.must(err)
	return all
}

// settle waits for a session for every issue, and then for any that should not come.
func (s *soak) settle() {
	issues := 0
	for _, numbers := range s.issues {
		issues += len(numbers)
	}
	s.await(issues, func(int) {})
	s.must(s.hub.Flush(s.deadline()))
	queue, err := pgx.Connect(s.tb.Context(), string(s.config().Database))
	s.must(err)
	defer queue.Close(context.Background())
	s.poll("the queue to empty, and the workers to take back what they left", func() (empty bool) {
		s.must(queue.QueryRow(s.tb.Context(), `SELECT NOT EXISTS (SELECT 1 FROM river_job WHERE state <> 'completed')
			AND NOT EXISTS (SELECT 1 FROM sessions WHERE state <> 'finished' OR run LIKE '%"elsewhere":%')`).Scan(&empty))
		return empty
	})
}

func (s *soak) checkResults() map[roles.Outcome]int {
	sessions := map[string][]store.Listing{}
	for _, session := range s.listings() {
		subject := fmt.Sprint(session.Repo, "#", session.Number)
		sessions[subject] = append(sessions[subject], session)
	}
	outcomes := map[roles.Outcome]int{}
	for repo, numbers := range s.issues {
		pulls, checks := repo.Pulls(), repo.Checks()
		for _, number := range numbers {
			subject := fmt.Sprint(repo.FullName(), "#", number)
			if len(sessions[subject]) != 1 {
				s.tb.Errorf("%s has the sessions %+v, want one", subject, sessions[subject])
				continue
			}
			session, err := s.db.Sessions.Get(s.tb.Context(), sessions[subject][0].ID)
			s.must(err)
			outcomes[session.Outcome]++
			s.checkResult(subject, &session, repo,
				slices.DeleteFunc(slices.Clone(pulls), func(p fakehub.Pull) bool { return p.Head != session.Run.Checkout.Branch }),
				slices.DeleteFunc(slices.Clone(checks), func(c fakehub.Check) bool { return c.ExternalID != session.ID }))
		}
	}
	return outcomes
}

func (s *soak) checkResult(subject string, session *record.Session, repo *fakehub.Repo, pulls []fakehub.Pull, checks []fakehub.Check) {
	issue, wantPulls := repo.Issue(session.Subject.Number), 0
	equal(s.tb, subject+": comments", len(issue.Comments), 1)
	equal(s.tb, subject+": labels", len(issue.Labels), 0)
	switch run := session.Run; {
	case run.Turns > 2:
		s.tb.Errorf("%s: the agent ran %d times", subject, run.Turns)
	case session.Outcome == roles.PROpened:
		wantPulls = 1
		equal(s.tb, subject+": the work", repo.Tree(run.Checkout.Branch)["work.txt"].Content, subject+"\n")
	case session.Outcome == roles.Done && session.Role.Name == "read":
		contains(s.tb, issue.Comments[0].Body, strings.Split(subject, "#")[0])
	default:
		// Bad enough luck ends a session, but only in the ways that docs/operators/faults.md lists.
		cause := run.Cause + run.Work.Error + session.Outputs.Push.Abandoned + session.Outputs.Pull.Abandoned
		s.tb.Logf("%s is %s: %s", subject, session.Outcome, cause)
		givenUp := max(run.Failures, session.Outputs.Push.Failures, session.Outputs.Pull.Failures) >= 6
		if !givenUp && !strings.Contains(cause, "stopped twice") {
			s.tb.Errorf("%s ended as %s with tries left: %s", subject, session.Outcome, cause)
		}
	}
	equal(s.tb, subject+": pull requests", len(pulls), wantPulls)
	for _, pull := range pulls {
		equal(s.tb, subject+": comments on the pull request", len(pull.Comments), 1)
	}
	if session.Outcome != roles.Failed {
		equal(s.tb, subject+": check runs", len(checks), 1)
	}
	for _, check := range checks {
		equal(s.tb, subject+": a check's status", check.Status, "completed")
	}
}

// sessionCode matches the stack of a goroutine that only a job or a session has.
var sessionCode = regexp.MustCompile(`paddock/(mcp|sandbox|internal/(session|runner|gateway|publish|dispatch|workspace|toolbox))|store\.\(\*Hold\)`)

// checkLeaks looks into the idle processes, and ends them.
func (s *soak) checkLeaks() {
	const mostDescriptors, mostGoroutines = 64, 150
	for i, n := range s.nodes {
		n.poll("directories to go", func() bool { return len(n.sessionDirs()) == 0 })
		n.waitForNoProcesses()
		if slices.Contains(s.labels, "contain") {
			n.poll("containers to go", func() bool { return len(n.containers()) == 0 })
		}
		descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", n.process.cmd.Process.Pid))
		s.must(err)
		logged := len(n.log.String())
		_ = n.process.signal(syscall.SIGQUIT) // at which Go prints every goroutine
		stacks := strings.Split(n.log.String()[logged:], "\ngoroutine ")[1:]
		s.tb.Logf("%s %d has %d descriptors and %d goroutines", n.part, i, len(descriptors), len(stacks))
		if len(descriptors) > mostDescriptors || len(stacks) == 0 || len(stacks) > mostGoroutines {
			s.tb.Errorf("%s %d leaks:\n%s", n.part, i, strings.Join(stacks, "\n"))
		}
		for _, stack := range stacks {
			// A worker tries a jail from time to time, in goroutines of the sandbox's.
			if sessionCode.MatchString(stack) && !slices.ContainsFunc(stacks, func(s string) bool { return strings.Contains(s, "UsableModes") }) {
				s.tb.Errorf("%s %d has leaked goroutine %s", n.part, i, stack)
			}
		}
	}
}
