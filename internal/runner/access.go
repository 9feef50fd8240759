package runner

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/gateway"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/sandbox"
)

// tokenVariable holds the job's token, or its placeholder.
const tokenVariable = "GH_TOKEN"

// connect gives the job its credentials in the way that its mode asks for, and returns the
// variables that hold them: placeholders, with a gateway to swap them, or else real values.
func (e *enclosure) connect(ctx context.Context) (variables, error) {
	for _, name := range e.job.Role.Credentials {
		credential, err := e.config.Credential(name)
		if err != nil {
			return nil, err
		}
		e.secrets.Add(string(credential.Value))
		e.credentials = append(e.credentials, gateway.Credential{Name: name, Value: string(credential.Value), Hosts: credential.Hosts})
	}
	if err := e.adoptPolicy(); err != nil {
		return nil, err
	}
	if !e.layout.Placeholders {
		return e.realValues(ctx)
	}
	if err := e.startGateway(); err != nil {
		return nil, err
	}
	env := variables{}
	env.parse(e.gateway.Placeholders())
	return env, nil
}

func (e *enclosure) realValues(ctx context.Context) (variables, error) {
	env := variables{}
	for _, credential := range e.credentials {
		env[credential.Name] = credential.Value
	}
	if e.job.GitHub == nil {
		return env, nil
	}
	token, err := e.job.GitHub.Token(ctx)
	if err != nil {
		return nil, fmt.Errorf("get the session's token: %w", err)
	}
	e.secrets.Add(token)
	env.set(token, tokenVariable, "GH_ENTERPRISE_TOKEN")
	return env, e.lendTokens(ctx, env)
}

func (e *enclosure) adoptPolicy() (err error) {
	if e.policy != nil {
		return nil
	}
	held := e.rules()
	if e.layout.Brokered {
		if held.Files, err = e.prepareBroker(); err != nil {
			return err
		}
	}
	e.policy, err = policy.New(held, e.log)
	return err
}

func (e *enclosure) startGateway() (err error) {
	e.gateway, err = gateway.New(gateway.Config{
		Policy:      e.policy,
		Credentials: e.credentials,
		GitHub:      e.guard(),
		Inspect:     e.spec.Network.Inspect,
		CAFile:      e.config.CAFile,
		SpoolDir:    e.dir,
		Address:     e.layout.Proxy,
		Secrets:     e.secrets,
	})
	if err != nil {
		return err
	}
	if e.brokerage != nil {
		if err := e.listenForBroker(e.policy); err != nil {
			return err
		}
	}
	e.spec.Socket = filepath.Join(e.dir, socketName)
	listener, err := sandbox.Listen(e.spec.Socket)
	if err != nil {
		return err
	}
	go e.gateway.Serve(listener) //nolint:errcheck // If it stops early the sandbox has no way out, which is safe.
	return nil
}

func (e *enclosure) guard() *gateway.GitHub {
	access := e.job.GitHub
	if access == nil {
		return nil
	}
	guard := &gateway.GitHub{
		URL:       e.config.GitHub.URL,
		APIURL:    e.config.GitHub.APIURL,
		Repo:      access.Repo,
		Number:    access.Number,
		Token:     access.Token,
		Writes:    e.writes,
		Pacer:     access.Pacer,
		ReadRepos: access.ReadRepos,
	}
	if access.CheckPush != nil {
		guard.Branch, guard.CheckPush = access.Branch, access.CheckPush
	}
	return guard
}

// gitHubHosts returns the site's host, and then the API's if that is another.
func gitHubHosts(gitHub config.GitHub) []string {
	return slices.Compact([]string{hostOf(gitHub.URL), hostOf(gitHub.APIURL)})
}

// hostOf returns the host, with any port, of a URL that the operator's file has vouched for.
func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return u.Host
}
