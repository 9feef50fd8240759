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
	"slices"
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
	if err := p.chooseOrg(p.Org); err != nil {
		return nil, err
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
	if err := p.chooseOwner(ctx, console); err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	p.adviseOnAgent(console)
	return p, p.describeApp()
}

// chooseOwner asks only on a terminal, so that piped answers keep their order.
func (p *plan) chooseOwner(ctx context.Context, console *Console) error {
	switch {
	case p.Org != "" || p.Personal:
		return nil
	case console.Attended():
		return console.askUntil(ctx, "Which organisation has the repositories? It will own the App. [your personal account]", console.readLine, p.chooseOrg)
	}
	console.say("The App will belong to your personal account, and serve only its repositories. For an organisation's, start again with --org.")
	return nil
}

func (p *plan) chooseOrg(name string) error {
	if p.Org = strings.TrimPrefix(name, "@"); p.Org != "" && !accountName().MatchString(p.Org) {
		return fmt.Errorf("--org %q is not an organisation's name; write it as it is in the organisation's URL", p.Org)
	}
	return nil
}

func (p *plan) chooseURL(address string) error {
	if address == "" {
		return errors.New("GitHub needs a URL for this service; give one, as in --url https://paddock.example.com")
	}
	p.PublicURL = strings.TrimSuffix(strings.TrimRight(withScheme(address), "/"), "/webhook")
	if err := p.check(); err != nil {
		return err
	}
	if site := hostname(p.draft.gitHubURL); (site == "github.com" || strings.HasSuffix(site, ".ghe.com")) && isLocal(hostname(p.draft.publicURL)) {
		return fmt.Errorf("%s cannot reach %s, and creates no App with such a webhook; give --url a public address, such as a tunnel's, "+
			`or try Paddock without GitHub in "paddock demo"`, site, p.draft.publicURL)
	}
	return nil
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
	text, err := p.operatorFile(&github.NewApp{ID: 1, ClientID: "unknown", Owner: "unknown"})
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

func hostname(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(u.Hostname(), ".")
}

// isLocal reports whether a host's name or number is one that the internet cannot have.
func isLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		carrierNAT := netip.MustParsePrefix("100.64.0.0/10")
		return !ip.IsGlobalUnicast() || ip.IsPrivate() || carrierNAT.Contains(ip)
	}
	reserved := []string{".localhost", ".local", ".localdomain", ".internal", ".home.arpa"}
	return !strings.Contains(host, ".") || slices.ContainsFunc(reserved, func(suffix string) bool { return strings.HasSuffix(host, suffix) })
}

func (p *plan) describeApp() (err error) {
	if p.manifest, err = github.AppManifest(); err != nil {
		return err
	}
	m := &p.manifest
	m.Public = p.Public
	if p.NoMergeQueue {
		m.Events = slices.DeleteFunc(m.Events, func(event string) bool { return event == github.MergeQueueEvent })
	}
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
