package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/post"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/jobs/toolbox"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/store/neo4j"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// tools are a turn's built-in tools, and its access to skills. The caller must close them.
type tools struct {
	*toolbox.Toolbox
	scope scope
	// sources are the repositories that skills were fetched from with a token.
	sources []*github.Repo
}

// attachTools gives the job its tools and its access to skills.
func attachTools(c scope, mirror *workspace.Mirror, job *runner.Job) *tools {
	s := *c.lease.Session
	s.Run.Turns++ // The tools are for the turn that is about to begin.
	sender := post.Sender{Repo: c.repo.ForAgent(), Session: &s, LinkHosts: c.worker.Settings.LinkHosts}
	t := &tools{scope: c, Toolbox: toolbox.New(toolbox.Config{
		Session: &s, Repo: sender.Repo, Mailbox: c.lease, Taint: &toolbox.Taint{Log: c.lease}, Notebook: notebook(c), Secrets: c.secrets,
		Roles:     func(ctx context.Context) (*roles.Set, error) { return rolefiles.Load(ctx, c.repo, c.settings.Roles) },
		Workflows: func(ctx context.Context) (map[string][]byte, error) { return workflowFiles(ctx, c.repo, mirror) },
		Send: func(ctx context.Context, p record.Post) (record.Write, error) {
			if !c.lease.Current() {
				return record.Write{}, errStoreUnreachable
			}
			return sender.Send(ctx, p)
		},
	})}
	job.Tools.Backend = func(guard runner.ToolGuard) mcp.Backend { return t.Open(guard) }
	job.Tools.SkillAccess = t.skillAccess
	return t
}

// workflowFiles reads the default branch, whose workflows are the ones that an issue's events run.
func workflowFiles(ctx context.Context, repo *github.Repo, mirror *workspace.Mirror) (map[string][]byte, error) {
	const maxBytes = 16 << 20
	live, err := repo.Current(ctx)
	if err != nil {
		return nil, err
	}
	head, err := mirror.FetchBranch(ctx, repo.Remote(), live.DefaultBranch)
	if err != nil {
		return nil, err
	}
	return mirror.Contents(ctx, head, maxBytes, ".github/workflows", ".github/actions")
}

func notebook(c scope) toolbox.Notebook {
	notes := c.worker.Settings.Notes
	if notes.Backend != config.NotesInNeo4j {
		return c.lease.Notebook()
	}
	service := neo4j.Service{URL: notes.URL, Key: string(notes.APIKey), Workspace: notes.Workspace, Transport: c.worker.GitHub.Transport()}
	// A repository's name can pass to another. Its id cannot, on one GitHub.
	_, site, _ := strings.Cut(c.worker.Settings.GitHubURL, "://")
	return service.Notebook(fmt.Sprintf("paddock:%s:%d:%s", site, c.repo.ID, c.lease.Session.Role.Name))
}

// skillAccess lets skills come from the private repositories of the session's own installation.
func (t *tools) skillAccess(ctx context.Context, url string) func(context.Context) (string, error) {
	name, own := t.scope.siblingAt(url)
	if !own {
		return nil
	}
	source := t.scope.repo.Sibling(name, tokens.Permissions{tokens.Contents: tokens.Read})
	t.sources = append(t.sources, source)
	if _, err := source.Token(ctx); errors.Is(err, tokens.ErrNoRepository) {
		return nil
	}
	return source.GitToken
}

func (t *tools) close(ctx context.Context) {
	t.Taint.Flush(ctx)
	for _, source := range t.sources {
		source.Close(ctx)
	}
}
