package setup

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/roles"
)

func planFor(t *testing.T, opts Options) (*plan, error) {
	opts.Config, opts.Listen = "paddock.yml", "127.0.0.1:3000"
	return newPlan(t.Context(), opts, NewConsole(strings.NewReader(""), io.Discard))
}

func TestOnlyAnEnterpriseServerTakesALocalAddress(t *testing.T) {
	for address, local := range map[string]bool{
		"http://localhost:3000": true, "LOCALHOST.": true, "app.localhost": true, "laptop.local": true, "paddock:3000": true,
		"127.0.0.1": true, "0.0.0.0:3000": true, "10.1.2.3": true, "100.100.1.1": true, "[::1]:3000": true, "[::ffff:192.168.0.1]": true, "[fe80::1]": true,
		"paddock.example.com": false, "localhost.example.com": false, "203.0.113.7:8443": false,
	} {
		for site, hosted := range map[string]bool{"github.com": true, "acme.ghe.com": true, "github.corp.example": false} {
			_, err := planFor(t, Options{PublicURL: address, GitHubURL: site})
			if refused := strings.Contains(fmt.Sprint(err), site+" cannot reach"); refused != (local && hosted) || !refused && err != nil {
				t.Errorf("%s on %s: got %v", address, site, err)
			}
		}
	}
}

func TestPublicAppServesOnlyItsOwner(t *testing.T) {
	p, err := planFor(t, Options{PublicURL: "paddock.example.com", GitHubURL: "github.com", Public: true, NoMergeQueue: true})
	if err != nil {
		t.Fatal(err)
	}
	if !p.manifest.Public || slices.Contains(p.manifest.Events, github.MergeQueueEvent) || !slices.Contains(p.manifest.Events, "issues") {
		t.Errorf("the manifest is %+v", p.manifest)
	}
	text, err := p.operatorFile(&github.NewApp{ID: 1, ClientID: "id", Owner: "ada"})
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Parse(roles.File{Name: p.Config, Data: []byte(text)}, func(string) string { return "made-up" })
	if err != nil || !slices.Equal(cfg.GitHub.Owners, []string{"ada"}) {
		t.Errorf("got %v from:\n%s", err, text)
	}
}

func TestOnlyATerminalIsAskedForTheOwner(t *testing.T) {
	typed, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer typed.Close()
	for name, tc := range map[string]struct {
		opts     Options
		terminal *os.File
		want     string
	}{
		"asked until it is a name": {Options{}, typed, "acme"},
		"given":                    {Options{Org: "beta"}, typed, "beta"},
		"personal on purpose":      {Options{Personal: true}, typed, ""},
		"a pipe":                   {Options{}, nil, ""},
	} {
		p, console := &plan{Options: tc.opts}, NewConsole(strings.NewReader("acme/widgets\n@acme\n"), io.Discard)
		console.terminal = tc.terminal
		if err := p.chooseOwner(t.Context(), console); err != nil || p.Org != tc.want {
			t.Errorf("%s: got %q, %v", name, p.Org, err)
		}
	}
}
