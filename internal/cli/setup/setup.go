// Package setup is `paddock setup`: it registers the App through GitHub's manifest flow and writes
// the operator's file, so that nobody copies a key by hand.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
)

// flowTime is how long GitHub gives the manifest flow.
const flowTime = time.Hour

// Options are the command's flags. The questions fill in PublicURL and Agent if they are empty.
type Options struct {
	// Config is the operator's file to write.
	Config string
	// Org owns the App. If it is empty, the person who creates the App does.
	Org string
	// Personal says that an empty Org is meant. Otherwise a person at a terminal is asked.
	Personal bool
	Name     string
	// Public lets any account install the App, and so lets people outside its owner sign in to the pages.
	Public bool
	// NoMergeQueue leaves out the event of merge queues, for a server that has none.
	NoMergeQueue bool

	PublicURL, GitHubURL, CAFile, Listen string
	Agent, Mode, Image                   string

	// Port is the local page's, or zero for any. Remote serves the page at PublicURL instead.
	Port   uint16
	Remote bool
	// Wait is how long to wait for the App to be installed.
	Wait time.Duration
}

// Run creates the App and its files, talking through console. All that can be checked beforehand is,
// since GitHub hands out the key only once.
func Run(ctx context.Context, opts Options, console *Console) error {
	if err := checkRoom(opts.Config); err != nil {
		return err
	}
	p, err := newPlan(ctx, opts, console)
	if err != nil {
		return err
	}
	registrar, err := github.NewRegistrar(p.draft.apiURL, p.draft.caFile)
	if err != nil {
		return err
	}
	defer registrar.Close()

	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(int(opts.Port)))
	if opts.Remote {
		address = p.draft.listen
	}
	page := newPage(p, registrar, console)
	listener, stop, err := serve(ctx, address, page.handler())
	if err != nil {
		return fmt.Errorf("serve the set-up page: %w", err)
	}
	defer stop()
	invite(console, p, page.key, listener.Addr().String())

	const startAgain = `; if GitHub has created the App already, delete it there before you run "paddock setup" again`
	select {
	case <-ctx.Done():
		return errors.New("interrupted" + startAgain)
	case <-time.After(flowTime):
		return errors.New("no App was saved within GitHub's hour" + startAgain)
	case <-page.done:
	}
	stop()
	console.say("\nCreated the App %s, and wrote:", page.app.Name)
	for _, path := range paths(opts.Config) {
		console.say("  %s", path)
	}
	console.say("\nYour browser has gone on to install it. Choose the repositories there:\n\n  %s", installURL(page.app))
	if opts.Wait <= 0 {
		return nil
	}
	cfg, err := config.Load(opts.Config)
	if err != nil {
		return err
	}
	return awaitInstallation(ctx, cfg, opts.Wait, console)
}

// serve answers at address until stop is called, which lets the requests in flight finish.
func serve(ctx context.Context, address string, handler http.Handler) (listener net.Listener, stop func(), err error) {
	if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
		return nil, nil, err
	}
	server := &http.Server{Handler: handler, ReadTimeout: 30 * time.Second, MaxHeaderBytes: 32 << 10}
	go func() { _ = server.Serve(listener) }() // It ends with Shutdown.
	return listener, func() {
		// A browser keeps a spare connection open, for which Shutdown would wait.
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
		server.Close()
	}, nil
}

// invite says where the page is, and how to reach it from another machine.
func invite(console *Console, p *plan, key, address string) {
	root := "http://" + address
	if p.Remote {
		root = p.draft.publicURL
	}
	console.say("\nOpen this link in a browser that is signed in to %s. It works once:\n\n  %s/?%s\n",
		p.draft.gitHubURL, root, url.Values{"key": {key}}.Encode())
	// SSH_CONNECTION is the client's address and port, then the server's.
	if ssh := strings.Fields(os.Getenv("SSH_CONNECTION")); len(ssh) == 4 && !p.Remote {
		_, port, _ := net.SplitHostPort(address)
		console.say("You are connected over SSH. First run this on your own machine, or start again with --remote:\n\n  ssh -N -L %s:%s -p %s %s@%s\n",
			port, address, ssh[3], cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"), "USER"), ssh[2])
	}
	console.say("Waiting for you to press \"Create GitHub App\" there.")
}
