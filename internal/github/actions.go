package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/paddock-app/paddock/tokens"
)

// Actions is access to a repository's GitHub Actions: their settings and their logs.
type Actions struct{ repo *Repo }

// Actions returns that part of the repository.
func (r *Repo) Actions() Actions { return Actions{r} }

// ActionsSetting is what bears on a repository's workflows, besides their files.
type ActionsSetting struct {
	DefaultBranch string
	Private       bool
	// EnterpriseServer says that this GitHub has no runners of its own.
	EnterpriseServer bool
}

// Setting returns the repository's setting as it is now.
func (a Actions) Setting(ctx context.Context) (ActionsSetting, error) {
	repo, resp, err := a.repo.api.Repositories.Get(ctx, a.repo.Owner, a.repo.Name)
	if err != nil {
		return ActionsSetting{}, fmt.Errorf("look up the repository: %w", apiError(err))
	}
	return ActionsSetting{
		DefaultBranch: repo.GetDefaultBranch(), Private: repo.GetPrivate(),
		// GitHub's cloud sends "ghe.com" in this header for some of its tenants, and a server its version.
		EnterpriseServer: strings.ContainsAny(resp.Header.Get("X-GitHub-Enterprise-Version"), "0123456789"),
	}, nil
}

// DefaultWorkflowAccess returns what a workflow's token may do if the workflow does not say. It is
// empty unless the installation has the permission administration: read, for which the App does not ask.
func (a Actions) DefaultWorkflowAccess(ctx context.Context) (tokens.Level, error) {
	grant, err := a.repo.installed(ctx)
	if err != nil || !grant.Permissions.Allows(tokens.Administration, tokens.Read) {
		return "", err
	}
	admin := a.repo.client.Repo(a.repo.scope.Installation, a.repo.Repo, tokens.Permissions{tokens.Administration: tokens.Read})
	defer admin.Close(ctx)
	setting, _, err := admin.api.Repositories.GetDefaultWorkflowPermissions(ctx, a.repo.Owner, a.repo.Name)
	return tokens.Level(setting.GetDefaultWorkflowPermissions()), apiError(err)
}

const (
	// actions is the permission that a job's log needs. An installation may lack it.
	actions tokens.Permission = "actions"
	// logTime bounds the download of one log.
	logTime = 45 * time.Second
)

// JobLog returns at most the last size bytes of the log of a GitHub Actions job, whose id is that of
// its check run.
func (a Actions) JobLog(ctx context.Context, job int64, size int) ([]byte, error) {
	ctx, stop := context.WithTimeout(ctx, logTime)
	defer stop()
	reader := a.repo.client.Repo(a.repo.scope.Installation, a.repo.Repo, tokens.Permissions{actions: tokens.Read})
	defer reader.Close(ctx)
	if err := reader.Require(ctx, actions); err != nil {
		return nil, err
	}
	address, resp, err := reader.api.Actions.GetWorkflowJobLogs(ctx, a.repo.Owner, a.repo.Name, job, 0)
	if resp != nil && (resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusGone) {
		return nil, fmt.Errorf("%d is not a GitHub Actions job of %s that still has a log", job, a.repo.FullName())
	}
	if err != nil {
		return nil, fmt.Errorf("find the log of job %d: %w", job, apiError(err))
	}
	// The address is signed, and on another host: it gets no token, and no error repeats it.
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.New("GitHub gave no valid address for the log")
	}
	download, err := a.repo.client.Transport().RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("download the log of job %d: %w", job, err)
	}
	defer download.Body.Close()
	if download.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download the log of job %d: %s", job, download.Status)
	}
	return lastBytes(download.Body, size)
}

func lastBytes(r io.Reader, size int) ([]byte, error) {
	window, kept := make([]byte, 2*size), 0
	for {
		n, err := r.Read(window[kept:])
		if kept += n; kept == len(window) || err != nil {
			kept = copy(window, window[max(0, kept-size):kept])
		}
		if errors.Is(err, io.EOF) {
			return window[:kept], nil
		} else if err != nil {
			return nil, err
		}
	}
}
