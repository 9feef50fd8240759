package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/roles"
)

// maxNameLength is GitHub's limit on an App's name.
const maxNameLength = 34

// plan is the options and the answers, known to make a valid operator's file.
type plan struct {
	Options
	Chosen agent.Descriptor
	Key    credential
	// draft is what that file's reader makes of the options.
	draft    draft
	manifest github.Manifest
}

var accountName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w-]{0,99}$`) })

func newPlan(ctx context.Context, opts Options, console *Console) (p *plan, err error) {
	usual := agent.CLIs()[0]
	p = &plan{Options: opts, Chosen: usual, Key: inheritedKey(usual)}
	if p.Org = strings.TrimPrefix(p.Org, "@"); p.Org != "" && !accountName().MatchString(p.Org) {
		return nil, fmt.Errorf("--org %q is not an organisation's name; write it as it is in the organisation's URL", p.Org)
	}
	if len([]rune(p.Name)) > maxNameLength {
		return nil, fmt.Errorf("--name is longer than GitHub's %d characters", maxNameLength)
	}
	if p.CAFile != "" {
		if p.CAFile, err = filepath.Abs(p.CAFile); err != nil {
			return nil, err
		}
	}
	if p.PublicURL != "" {
		err = p.chooseURL(p.PublicURL)
	} else {
		err = console.askUntil(ctx, "At which URL will GitHub reach this service?", console.readLine, p.chooseURL)
	}
	if err != nil {
		return nil, err
	}
	if err := p.chooseAgent(ctx, console); err != nil {
		return nil, err
	}
	if err := p.chooseKey(ctx, console); err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	p.adviseOnAgent(console)
	if p.draft.gitHubURL == "https://github.com" && isLocal(p.draft.publicURL) {
		console.say("github.com cannot reach %s, so no label will start anything. Consider a tunnel, and its address for --url.", p.draft.publicURL)
	}
	return p, p.describeApp()
}

func (p *plan) chooseURL(address string) error {
	if address == "" {
		return errors.New("GitHub needs a URL for this service; give one, as in --url https://paddock.example.com")
	}
	p.PublicURL = strings.TrimSuffix(strings.TrimRight(withScheme(address), "/"), "/webhook")
	return p.check()
}

func withScheme(address string) string {
	if address == "" || strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}

// draft is the settings that registering the App needs, with their defaults filled in.
type draft struct {
	gitHubURL, apiURL, caFile string
	publicURL, listen         string
}

// check drafts the operator's file, and has its own reader judge the flags.
func (p *plan) check() error {
	text, err := p.operatorFile(&github.NewApp{ID: 1, ClientID: "unknown"})
	if err != nil {
		return err
	}
	cfg, err := config.Parse(roles.File{Name: p.Config, Data: []byte(text)}, func(string) string { return "unknown" })
	if err == nil {
		p.draft = draft{gitHubURL: cfg.GitHub.URL, apiURL: cfg.GitHub.APIURL, caFile: cfg.CAFile, publicURL: cfg.PublicURL, listen: cfg.Listen}
	}
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		// The line number is left out, since the user has not seen the draft.
		flags := strings.NewReplacer("public_url", "--url", "github.url", "--github-url", "listen ", "--listen ")
		return fmt.Errorf("%s; %s", flags.Replace(problems[0].Cause), problems[0].Suggestion)
	}
	return err
}

func isLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address.
	return ip.IsLoopback() || ip.IsPrivate() || strings.HasSuffix("."+u.Hostname(), ".localhost")
}

func (p *plan) describeApp() (err error) {
	if p.manifest, err = github.AppManifest(); err != nil {
		return err
	}
	m := &p.manifest
	// No two Apps on a GitHub have the same name.
	usual := m.Name + " " + cmp.Or(p.Org, strings.ToLower(rand.Text()[:6]))
	m.Name = cmp.Or(p.Name, usual[:min(len(usual), maxNameLength)])
	m.URL, m.Hook.URL = p.draft.publicURL, p.draft.publicURL+"/webhook"
	m.CallbackURLs = []string{p.draft.publicURL + web.CallbackPath}
	return nil
}

// registrationURL is where a browser posts the manifest.
func (p *plan) registrationURL() string {
	if p.Org == "" {
		return p.draft.gitHubURL + "/settings/apps/new"
	}
	return p.draft.gitHubURL + "/organizations/" + p.Org + "/settings/apps/new"
}

func installURL(app *github.NewApp) string { return app.URL + "/installations/new" }
