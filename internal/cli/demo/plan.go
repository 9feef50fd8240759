package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/hostimage"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/sandbox"
)

// Script is the agent that needs no model.
const Script = "script"

const (
	repoName   = "acme/slugs"
	maintainer = "maintainer"
	role       = "developer"
	label      = "paddock:develop"
	issueTitle = "Slugs keep every space but the first"
	issueBody  = "`sh test.sh` fails: \"Label an issue\" becomes `label-an issue`."
	scriptFile = "stand-in-agent.sh"
	// refusedHost is what the script asks for and its role does not allow. No such name can exist (RFC 6761).
	refusedHost = "snippets.invalid"
	timeout     = 10 * time.Minute
)

var (
	//go:embed all:project
	project embed.FS
	//go:embed agent.sh
	script string
	//go:embed paddock.yml.tmpl
	operatorTemplate string
)

// Agents lists the agents that the demo can run.
func Agents() []string {
	names := []string{Script}
	for _, cli := range agent.CLIs() {
		names = append(names, string(cli.Kind))
	}
	return names
}

// plan is the options, checked against this machine.
type plan struct {
	Options
	// Confined says that the mode has a gateway to refuse a host.
	Confined bool
	// Brokered says that the mode runs only the programs that the role declares.
	Brokered bool
	// Model is nil for the script.
	Model *model
	// Reviewer is this binary, as the sandbox finds it, for [Review].
	Reviewer string
	// Image is empty unless the mode takes one.
	Image string
}

// model is how a real agent reaches its provider.
type model struct {
	Program, Credential, Host string
	// BaseURL is empty unless the environment names another address in BaseURLVariable.
	BaseURLVariable, BaseURL string
}

func newPlan(ctx context.Context, opts Options) (plan, error) {
	p := plan{Options: opts}
	layout, err := sandbox.Spec{Mode: opts.Mode}.Layout()
	if err != nil {
		return p, err
	}
	p.Confined, p.Brokered = layout.Confined, layout.Brokered
	switch cli, isCLI := agent.LookupCLI(agent.Kind(opts.Agent)); {
	case opts.Agent == Script:
		p.Reviewer, err = os.Executable()
	case isCLI:
		p.Model, err = findModel(cli)
	default:
		err = fmt.Errorf("there is no agent %q: use one of %s", opts.Agent, strings.Join(Agents(), ", "))
	}
	if err == nil && opts.Mode.TakesImage() {
		p.Image, err = p.importImage(ctx)
		p.Reviewer = "/.paddock/init" // every container has this binary there
	}
	return p, err
}

// importImage makes the image out of this machine's programs, so that the demo needs no registry.
func (p plan) importImage(ctx context.Context) (string, error) {
	var programs []string
	if p.Model != nil {
		programs = []string{p.Model.Program}
	}
	image, err := hostimage.Import(ctx, programs...)
	if err != nil {
		return "", fmt.Errorf("mode %s needs a Docker engine, at DOCKER_HOST or the usual socket: %w", p.Mode, err)
	}
	return image, nil
}

// findModel reads the environment, and takes the first of the agent's keys that is set.
func findModel(cli agent.Descriptor) (*model, error) {
	m, credentials := model{Program: cli.Program, Host: cli.Provider.Host(), BaseURLVariable: cli.Provider.BaseURLVariable}, cli.Provider.OwnKeys()
	i := slices.IndexFunc(credentials, func(name string) bool { return os.Getenv(name) != "" })
	if i < 0 {
		return nil, fmt.Errorf("this agent needs %s; set it, or leave out --agent to run a script", strings.Join(credentials, " or "))
	}
	m.Credential = credentials[i]
	if !cli.Installed() {
		return nil, fmt.Errorf("%s is not on PATH; install it with: %s", cli.Program, cli.InstallCommand())
	}
	if m.BaseURL = os.Getenv(m.BaseURLVariable); m.BaseURL != "" {
		u, err := url.Parse(m.BaseURL)
		if err != nil || u.Host == "" {
			return nil, fmt.Errorf("%s is not a URL; correct it or unset it", m.BaseURLVariable)
		}
		m.Host = u.Host
	}
	return &m, nil
}

// files returns the repository. A real agent is not shown the script's answer.
func (p plan) files() (fakehub.Files, error) {
	files := fakehub.Files{}
	if p.Model == nil {
		files[scriptFile] = script
	}
	return files, fs.WalkDir(project, "project", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return nil
		}
		content, err := project.ReadFile(path)
		files[strings.TrimPrefix(path, "project/")] = string(content)
		return err
	})
}

func (p plan) writeOperatorFile(path string, gitHub *fakehub.Hub) error {
	parsed, err := template.New("paddock.yml").Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(operatorTemplate)
	if err != nil {
		return err
	}
	var text strings.Builder
	err = parsed.Execute(&text, struct {
		plan
		GitHub                             *fakehub.Hub
		AppID                              int64
		Script, ReviewCommand, RefusedHost string
		Scribe, ScribeLabel                string
		Timeout                            time.Duration
	}{p, gitHub, fakehub.AppID, scriptFile, ReviewCommand, refusedHost, scribeScript, scribeLabel, timeout})
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}
