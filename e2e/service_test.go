package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/service"
)

// serve runs the service in this process, where the race detector sees it, and returns its URL.
func (w *world) serve() string {
	w.tb.Helper()
	return w.servePart(service.All)
}

func (w *world) servePart(part service.Part) string {
	w.tb.Helper()
	cfg := w.config()
	svc, err := service.New(w.tb.Context(), cfg, part, service.NewLogger(w.log, cfg))
	w.must(err)
	listener, err := net.Listen("tcp", cfg.Listen)
	w.must(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- svc.Serve(ctx, listener) }()
	w.tb.Cleanup(func() {
		stop()
		w.must(<-served)
		w.must(svc.Close())
	})
	url := "http://" + listener.Addr().String()
	w.hub.SetWebhook(url + "/webhook")
	return url
}

// process is the real binary, serving.
type process struct {
	url string
	cmd *exec.Cmd
}

// spawn runs `paddock serve` as a process of its own, which a test can kill.
func (w *world) spawn(env ...string) *process {
	w.tb.Helper()
	return w.launch(exec.Command(testenv.Paddock(w.tb), "serve", "--config", w.configPath()), env...)
}

// spawnOnly is spawn for the part "web" or "worker".
func (w *world) spawnOnly(part string) *process {
	w.tb.Helper()
	return w.launch(exec.Command(testenv.Paddock(w.tb), "serve", "--config", w.configPath(), "--only", part))
}

// launch starts a command that serves and, unless that is only a worker, sends it the deliveries.
func (w *world) launch(cmd *exec.Cmd, env ...string) *process {
	w.tb.Helper()
	receives := !slices.Contains(cmd.Args, "worker")
	if receives {
		// A redelivery that it asks for at once must not go to the last address.
		defer w.hub.PauseDeliveries()()
	}
	started := strings.Count(w.log.String(), `"listening"`)
	cmd.Stderr, cmd.Env = w.log, append(os.Environ(), env...)
	w.must(cmd.Start())
	p := &process{cmd: cmd}
	w.tb.Cleanup(func() { _ = p.signal(syscall.SIGKILL) })
	// The log is the only place where the service gives the port that the system chose.
	w.poll("the service to listen", func() bool {
		if p.exited() {
			w.tb.Fatal("the service has exited")
		}
		return strings.Count(w.log.String(), `"listening"`) > started
	})
	addresses := regexp.MustCompile(`"address":"([^"]+)"`).FindAllStringSubmatch(w.log.String(), -1)
	p.url = "http://" + addresses[len(addresses)-1][1]
	if receives {
		w.hub.SetWebhook(p.url + "/webhook")
	}
	return p
}

// exited reports whether the process has ended, and leaves its status for Wait.
func (p *process) exited() bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	return err != nil || bytes.Contains(stat, []byte(") Z "))
}

// ready reports whether the process answers that it takes work.
func (p *process) ready() bool {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(p.url + "/readyz")
	if err != nil {
		return false
	}
	resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// signal sends a signal and waits for the process to end.
func (p *process) signal(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.cmd.Wait()
}

// logBuffer is the log of every service of a world.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
	// grown is closed and replaced at every write.
	grown chan struct{}
}

func newLogBuffer() *logBuffer { return &logBuffer{grown: make(chan struct{})} }

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.grown)
	b.grown = make(chan struct{})
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	text, _ := b.watch()
	return text
}

func (b *logBuffer) watch() (text string, grown <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String(), b.grown
}

// waitLog returns once the service has logged some text n times. It is for tests of what is logged or
// printed, and for the few events that leave no other trace.
func (w *world) waitLog(text string, n int) {
	w.tb.Helper()
	deadline := w.deadline()
	for {
		log, grown := w.log.watch()
		if strings.Count(log, text) >= n {
			return
		}
		select {
		case <-grown:
		case <-deadline.Done():
			w.tb.Fatalf("the service did not log %q %d times", text, n)
		}
	}
}

// pause is a line of script at which an agent waits until the test lets it go on.
const pause = `touch .git/paused; until [ -e .git/resume ]; do sleep 0.05; done; rm .git/paused .git/resume`

// paused waits until an agent has reached [pause], and returns the function that lets it go on.
func (w *world) paused() (resume func()) {
	w.tb.Helper()
	var found []string
	w.poll("an agent to pause", func() bool {
		found, _ = filepath.Glob(filepath.Join(w.dataDir(), "sessions", "*", "work", ".git", "paused"))
		return len(found) > 0
	})
	return func() {
		w.tb.Helper()
		resume := filepath.Join(filepath.Dir(found[0]), "resume")
		w.must(os.WriteFile(resume, nil, 0o666))
		// The file "paused" may be back at once, if the script pauses again.
		w.poll("the agent to go on", func() bool { return !exists(resume) })
	}
}
