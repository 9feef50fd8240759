package live

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/trust"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/internal/text/report"
)

const (
	programTime = time.Minute
	createTries = 3
)

// notYet matches what gh prints while GitHub has not seen the last push, or the closing of the other pull request.
var notYet = regexp.MustCompile(`Validation Failed|No commits between|Head sha can't be blank|already exists`)

// visitor reaches GitHub as an agent does: through a gateway, with a placeholder for a token.
type visitor struct {
	dir       string
	env       []string
	http      *http.Client
	decisions *policy.Log
}

// tryGateway assumes that git, Git LFS, gh and plain downloads work behind the guard, on the hosts that it allows.
func tryGateway(ctx context.Context, t *trial) error {
	if t.made.pull == 0 {
		return errSkipped
	}
	v, stop, err := openGateway(ctx, t)
	if err != nil {
		return err
	}
	defer stop()
	t.log.hide(v.dir, "DIR")
	judge := func(check string, err error) {
		switch {
		case errors.Is(err, exec.ErrNotFound), errors.Is(err, errSkipped):
			t.log.differs(check, "not tried: %s", t.log.quote(err))
		case err != nil:
			t.log.broken(check, "%s", t.log.quote(err))
		default:
			t.log.holds(check, "it works through the gateway")
		}
	}
	_, err = v.run(ctx, "", "git", "clone", "--quiet", "--no-checkout", "--branch", t.name, "--", t.repo.URL+".git", ".")
	judge("git", err)
	judge("lfs download", downloadLFS(ctx, t, v))
	_, err = v.get(ctx, t.cfg.GitHub.APIURL+"/repos/"+t.repo.FullName()+"/tarball/"+t.made.head)
	judge("archive", err)
	judge("raw file", downloadRaw(ctx, t, v))
	judge("gh", useGH(ctx, t, v))

	hosts := map[string]bool{}
	for _, tally := range v.decisions.Summary().Tallies {
		if tally.Action == policy.NetConnect {
			hosts[t.log.redact(tally.Target)+map[bool]string{false: " (refused)"}[tally.Allowed]] = true
		}
	}
	t.log.holds("hosts", "these were asked for: %s", strings.Join(slices.Sorted(maps.Keys(hosts)), ", "))
	return ctx.Err()
}

func downloadLFS(ctx context.Context, t *trial, v *visitor) error {
	if t.made.pointer == "" {
		return errSkipped
	}
	content, err := v.run(ctx, t.made.pointer, "git-lfs", "smudge")
	if err == nil && content != largeFile(t) {
		return errors.New("the Git LFS file came back changed")
	}
	return err
}

func downloadRaw(ctx context.Context, t *trial, v *visitor) error {
	address, err := t.repo.Trial().RawURL(ctx, notesPath(t), t.made.head)
	if err != nil {
		return err
	}
	content, err := v.get(ctx, address)
	if err == nil && content != notes {
		return errors.New("something else came than the file")
	}
	return err
}

// useGH closes the run's pull request, so that gh can open another from the one branch that it may use.
func useGH(ctx context.Context, t *trial, v *visitor) error {
	number := strconv.Itoa(t.made.pull)
	if _, err := v.run(ctx, "", "gh", "pr", "view", number); err != nil {
		return err
	}
	t.awaitTurn(ctx)
	if _, err := v.run(ctx, "", "gh", "pr", "comment", number, "--body", remark); err != nil {
		return err
	}
	t.awaitTurn(ctx)
	if err := t.repo.Trial().ClosePull(ctx, t.made.pull); err != nil {
		return err
	}
	var err error
	for range createTries {
		t.awaitTurn(ctx)
		_, err = v.run(ctx, "", "gh", "pr", "create", "--head", t.name, "--base", t.repo.DefaultBranch, "--title", title, "--body", remark)
		if err == nil || !notYet.MatchString(err.Error()) {
			break
		}
	}
	return err
}

// openGateway serves the run's repository and branch on a loopback port, until stop is called.
func openGateway(ctx context.Context, t *trial) (_ *visitor, stop func(), err error) {
	var undo []func() error
	closeAll := func() {
		for _, release := range slices.Backward(undo) {
			_ = release()
		}
	}
	defer func() {
		if err != nil {
			closeAll()
		}
	}()
	v := &visitor{decisions: policy.NewLog(nil)}
	rules, err := policy.New(policy.Rules{}, v.decisions)
	if err != nil {
		return nil, nil, err
	}
	proxy, err := gateway.New(gateway.Config{Policy: rules, CAFile: t.cfg.CAFile, Secrets: t.log.secrets, GitHub: &gateway.GitHub{
		URL: t.cfg.GitHub.URL, APIURL: t.cfg.GitHub.APIURL, Repo: t.repo.FullName(), Number: t.made.pull, Branch: t.name, Token: t.repo.Token,
		Hygiene: report.Hygiene{},
		CheckPush: func(context.Context, string, string, io.Reader) error {
			return errors.New("nothing is pushed this way")
		},
	}})
	if err != nil {
		return nil, nil, err
	}
	undo = append(undo, proxy.Close)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	go func() { _ = proxy.Serve(listener) }() // It ends with Close.
	if v.dir, err = os.MkdirTemp("", "paddock-doctor-"); err != nil {
		return nil, nil, err
	}
	undo = append(undo, func() error { return os.RemoveAll(v.dir) })
	roots := filepath.Join(v.dir, "ca.pem")
	if err := errors.Join(os.WriteFile(roots, proxy.CACertificate(), 0o600), os.Mkdir(v.clone(), 0o700)); err != nil {
		return nil, nil, err
	}
	site, err := url.Parse(t.cfg.GitHub.URL)
	if err != nil {
		return nil, nil, err
	}
	address := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	v.env = append(proxy.Placeholders(), "PATH="+os.Getenv("PATH"), "HOME="+v.dir, "https_proxy="+address.String(), "http_proxy="+address.String(),
		"SSL_CERT_FILE="+roots, "GIT_SSL_CAINFO="+roots, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=lfs.transfer.maxretries", "GIT_CONFIG_VALUE_0=1",
		"GH_HOST="+site.Hostname(), "GH_REPO="+site.Hostname()+"/"+t.repo.FullName(), "GH_NO_UPDATE_NOTIFIER=1")
	v.http = &http.Client{Timeout: programTime, Transport: &http.Transport{
		Proxy: http.ProxyURL(address), TLSClientConfig: &tls.Config{RootCAs: trust.Pool(proxy.CACertificate())}, DisableKeepAlives: true,
	}}
	return v, closeAll, nil
}

func (v *visitor) clone() string { return filepath.Join(v.dir, "clone") }

func (v *visitor) run(ctx context.Context, input, program string, args ...string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, programTime)
	defer stop()
	var stderr tail.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = v.clone(), v.env, strings.NewReader(input), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, strings.Join(args[:min(2, len(args))], " "), err, stderr.String())
	}
	return string(out), nil
}

// get follows redirects, and returns the start of what it finds.
func (v *visitor) get(ctx context.Context, address string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	resp, err := v.http.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	start, err := io.ReadAll(io.LimitReader(resp.Body, 200))
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answered %s (rule: %q)", resp.Request.URL.Host, resp.Status, resp.Header.Get("Paddock-Rule"))
	}
	return string(start), err
}
