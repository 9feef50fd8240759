package e2e

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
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
	roles  []soakRole
	// issues are keyed by their subject.
	issues map[string]*soakIssue
	// nodes are the web process and then the workers. The last is never killed, so its leaks would add up.
	nodes []*node
	lease time.Duration
	// engine is nil, and smallDisk empty, unless the soak is a full one that root runs.
	engine    *testenv.Engine
	smallDisk string
	troubles  troubles
	outcomes  map[roles.Outcome]int
	// heard counts the sessions that took a message after they had begun.
	heard int
	// reported is when progress was last logged.
	reported time.Time
}

type node struct {
	*world
	part    string
	env     string
	process *process
	// back is when a node that was killed starts again.
	back time.Time
}

func (n *node) start() {
	n.process = n.launch(exec.Command(testenv.Paddock(n.tb), "serve", "--config", n.configPath(), "--only", n.part), n.env)
}

// TestSoak is short unless PADDOCK_SOAK gives the number of issues, as "make soak" does.
func TestSoak(t *testing.T) {
	issues, full := setting(t, "PADDOCK_SOAK", 10)
	if !full {
		t.Parallel()
	}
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
	s.checkResults()
	s.checkLeaks()
	t.Logf("%v in %v, with %+v, %d messages in mid-run, %d faults, %d writes, %d waits for a rate limit and %d requests past a published one",
		s.outcomes, took, s.troubles, s.heard, s.hub.FaultCount(), s.hub.Writes(), waits, s.hub.Limited())
	if s.troubles.kills == 0 || s.troubles.storeOutages == 0 || s.hub.FaultCount() == 0 || issues >= 100 && s.heard == 0 {
		t.Error("the soak needs some kills, outages, faults and messages to show anything")
	}
	if issues >= 500 && waits == 0 {
		t.Error("no session waited for a rate limit, so the limits were not tested")
	}
	if failed, allowed := s.outcomes[roles.Failed]+s.outcomes[roles.NeedsHuman], 1+issues/75; failed > allowed {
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
	s := &soak{random: rand.New(rand.NewPCG(seed, 0)), issues: map[string]*soakIssue{}, outcomes: map[roles.Outcome]int{}, lease: 6 * time.Second}
	model := fakemodel.Start(t, modelKey, fakemodel.Say("Hello."))
	yaml := fmt.Sprintf("private_hosts: [%q]\ncredentials: {ANTHROPIC_API_KEY: {value: %s, hosts: [%[1]q]}}\n", model.Host, modelKey)
	const box = "sandbox: {mode: box, filesystem: {read: [.], write: [.]}, programs: {git: {command: [git], filesystem: {read: [.], write: [., .git]}}}}"
	s.roles = []soakRole{
		{name: "read", reads: true},
		{name: "fix", meters: true, settings: []string{"credentials: [ANTHROPIC_API_KEY]", fmt.Sprintf("env: {MODEL_URL: %q}", model.URL)}},
		{name: "verify", verifies: true, settings: []string{"setup: [touch set-up.local]"}},
		{name: "box", settings: []string{box}},
	}
	root := full && os.Geteuid() == 0
	if full {
		var image string
		if root {
			s.engine = testenv.StartEngine(t)
			image, yaml = s.engine.Image, yaml+fmt.Sprintf("docker: {host: %q}\n", s.engine.Host())
		} else {
			t.Log("only root can restart an engine and fill a disk")
			image = testenv.Image(t)
		}
		s.roles, s.lease = append(s.roles, soakRole{name: "contain", verifies: true, settings: []string{inImage(image)}}), 15*time.Second
	}
	yaml += "roles:\n"
	for _, role := range s.roles {
		yaml += role.yaml()
	}
	var machine func(string) *world
	s.world, machine = newCluster(t, setup{
		yaml:   fmt.Sprintf("lease: %v\nworkers: 2\n%s", s.lease, yaml),
		github: anyOwner + fmt.Sprintf("write_limits: [{writes: 80, per: %v}, {writes: 500, per: %v}]", time.Minute/speedup, time.Hour/speedup),
	})
	s.db = s.openStore()
	for i := range max(installations, min(20, issues/10)) {
		s.repos = append(s.repos, s.createRepo(fmt.Sprintf("owner%d/repo%d", i%installations, i), soakFiles()))
		s.repos[i].AllowDrafts()
	}
	roots := filepath.Join(s.dir, "model.pem")
	s.must(os.WriteFile(roots, model.CA, 0o600))
	for i, part := range []string{"web", "worker", "worker", "worker"} {
		n := &node{world: machine(""), part: part, env: "SSL_CERT_FILE=" + roots}
		if root && i == 1 {
			s.smallDisk = n.dataDir()
			testenv.SmallVolume(t, s.smallDisk, smallDisk, 100_000)
			s.engine.Stop(syscall.SIGTERM) // It sees only the mounts that are older than itself.
			s.engine.Start()
		}
		n.start()
		s.nodes = append(s.nodes, n)
	}
	return s
}

// run labels the issues, keeping a backlog, and injects faults, kills and outages until most have finished.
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
	outageEvery := min(40, max(5, issues/8))
	opened, nextKill, nextOutage := 0, 1, outageEvery/2
	most := issues * 4 / 5
	s.await(most, func(finished int) {
		allowed := issues
		if s.troubles.kills == 0 || s.troubles.storeOutages == 0 { // Sessions that end together must not outrun these.
			allowed = most - 1
		}
		for ; opened < min(allowed, finished+backlog); opened++ {
			s.openIssue()
		}
		if finished >= nextKill {
			nextKill = finished + 1 + s.random.IntN(2*killEvery)
			s.kill(s.nodes[s.random.IntN(len(s.nodes)-1)], issues >= backlog && s.random.IntN(4) == 0)
		} else if finished >= nextOutage {
			nextOutage = finished + 1 + s.random.IntN(2*outageEvery)
			s.nextOutage(issues >= backlog && s.random.IntN(4) == 0)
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
	issue := &soakIssue{repo: repo, role: s.roles[s.random.IntN(len(s.roles))], habit: soakHabits()[s.random.IntN(len(soakHabits()))]}
	issue.breaks = issue.role.verifies && s.random.IntN(3) == 0
	issue.corrects = !issue.role.reads && s.random.IntN(4) == 0
	issue.number = repo.OpenIssue(writer, "Soak", issue.body())
	repo.Label(writer, issue.number, issue.role.name)
	s.issues[issue.subject()] = issue
	if s.random.IntN(4) == 0 {
		all := s.hub.Deliveries()
		s.hub.Redeliver(s.tb.Context(), all[len(all)-1-s.random.IntN(min(len(all), 10))].ID)
	}
}

// correct sends the messages that are due: each as soon as its issue's session has left the queue.
func (s *soak) correct(sessions []store.Listing) {
	for _, session := range sessions {
		if issue := s.issues[subjectOf(session)]; issue.corrects && !issue.corrected && session.State != record.Queued {
			issue.corrected = true
			issue.repo.Comment(writer, issue.number, "/"+issue.role.name+" here is a-correction")
		}
	}
}

func subjectOf(session store.Listing) string { return fmt.Sprint(session.Repo, "#", session.Number) }

func countSubjects(sessions []store.Listing) int {
	subjects := map[string]bool{}
	for _, session := range sessions {
		subjects[subjectOf(session)] = true
	}
	return len(subjects)
}

// await calls step, and restarts nodes, until the sessions of some issues have finished. It fails if none does for too long.
func (s *soak) await(sessions int, step func(finished int)) {
	for last, since := 0, time.Now(); ; time.Sleep(200 * time.Millisecond) {
		for i, n := range s.nodes {
			if n.process == nil && time.Now().After(n.back) {
				n.start()
			} else if n.process != nil && n.process.exited() {
				log := n.log.String()
				s.tb.Fatalf("%s %d has exited by itself:\n%s", n.part, i, log[max(0, len(log)-2<<10):])
			}
		}
		all := s.listings()
		s.correct(all)
		active := slices.DeleteFunc(slices.Clone(all), func(l store.Listing) bool { return l.State == record.Finished })
		finished := countSubjects(all) - countSubjects(active)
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
			s.tb.Logf("%d finished, %d active, %d kills", finished, len(active), s.troubles.kills)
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
	s.await(len(s.issues), func(int) {})
	s.must(s.hub.Flush(s.deadline()))
	s.poll("every message to be delivered, which a kill may have put off", func() bool {
		return !slices.ContainsFunc(s.hub.Deliveries(), func(d fakehub.Delivery) bool {
			return d.Event == "issue_comment" && strings.Contains(string(d.Body), "here is a-correction") && !slices.Contains(d.Statuses, http.StatusAccepted)
		})
	})
	queue, err := pgx.Connect(s.tb.Context(), string(s.config().Database))
	s.must(err)
	defer queue.Close(context.Background())
	s.poll("the queue to empty, and the workers to take back what they left", func() (empty bool) {
		s.must(queue.QueryRow(s.tb.Context(), `SELECT NOT EXISTS (SELECT 1 FROM river_job WHERE state <> 'completed')
			AND NOT EXISTS (SELECT 1 FROM sessions WHERE state <> 'finished' OR run LIKE '%"elsewhere":%')`).Scan(&empty))
		return empty
	})
}

func (s *soak) checkResults() {
	sessions := map[string][]record.Session{}
	for _, listed := range slices.Backward(s.listings()) {
		session, err := s.db.Sessions.Get(s.tb.Context(), listed.ID)
		s.must(err)
		sessions[subjectOf(listed)] = append(sessions[subjectOf(listed)], session)
	}
	for _, repo := range s.repos {
		pulls, checks := repo.Pulls(), repo.Checks()
		for subject, issue := range s.issues {
			if issue.repo == repo {
				s.checkIssue(issue, sessions[subject], pulls, checks)
			}
		}
	}
}

// sessionCode matches the stack of a goroutine that only a job or a session has.
var sessionCode = regexp.MustCompile(`paddock/(mcp|sandbox|internal/(jobs|run|git|confine/gateway))|store\.\(\*Hold\)`)

// checkLeaks looks into the idle processes, and ends them.
func (s *soak) checkLeaks() {
	const mostDescriptors, mostGoroutines = 64, 150
	for i, n := range s.nodes {
		n.poll("directories to go", func() bool { return len(n.sessionDirs()) == 0 })
		n.waitForNoProcesses()
		if slices.ContainsFunc(s.roles, func(r soakRole) bool { return r.name == "contain" }) {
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
		// A worker tries a jail from time to time, in goroutines of the sandbox's.
		triesJail := slices.ContainsFunc(stacks, func(s string) bool { return strings.Contains(s, "UsableModes") })
		for _, stack := range stacks {
			// A chore may be at work in the same packages, but not stuck there. Go says when a goroutine has waited for minutes.
			choreAtWork := strings.Contains(stack, "service.startChores") && !strings.Contains(stack, " minutes")
			if sessionCode.MatchString(stack) && !choreAtWork && !triesJail {
				s.tb.Errorf("%s %d has leaked goroutine %s", n.part, i, stack)
			}
		}
	}
}
