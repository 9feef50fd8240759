package session

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/layers"
	"github.com/paddock-app/paddock/internal/neo4j"
	"github.com/paddock-app/paddock/internal/runner"
	"github.com/paddock-app/paddock/internal/toolbox"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// equipment is what a session lends to its agent beside the workspace. The caller must close it.
type equipment struct {
	*toolbox.Toolbox
	session *session
	// sources are the repositories that skills were fetched from with a token.
	sources []*hub.Repo
}

// equip gives the job its tools and its access to skills.
func (s *session) equip(job *runner.Job) *equipment {
	e := &equipment{session: s, Toolbox: toolbox.New(toolbox.Config{
		Hold: s.Hold, Repo: s.repo.ForAgent(), Notebook: s.notebook(), Secrets: s.secrets,
		Roles: func(ctx context.Context) (*roles.Set, error) { return layers.Load(ctx, s.repo, s.config.Roles) },
	})}
	job.Tools = func(ledger runner.Ledger) mcp.Backend { return e.Open(ledger) }
	job.SkillAccess = e.skillAccess
	return e
}

func (s *session) notebook() toolbox.Notebook {
	cfg := s.config
	if cfg.Notes.Backend != config.NotesInNeo4j {
		return s.Notebook()
	}
	service := neo4j.Service{URL: cfg.Notes.URL, Key: string(cfg.Notes.APIKey), Workspace: cfg.Notes.Workspace, Transport: s.host.Hub.Transport()}
	// A repository's name can pass to another. Its id cannot, on one GitHub.
	_, site, _ := strings.Cut(cfg.GitHub.URL, "://")
	return service.Notebook(fmt.Sprintf("paddock:%s:%d:%s", site, s.Repo.ID, s.Role.Name))
}

// skillAccess lets skills come from the private repositories of the session's own installation.
func (e *equipment) skillAccess(ctx context.Context, url string) func(context.Context) (string, error) {
	s := e.session
	name, own := strings.CutPrefix(strings.ToLower(url), strings.ToLower(s.config.GitHub.URL+"/"+s.Repo.Owner+"/"))
	if !own || strings.Contains(name, "/") {
		return nil
	}
	source := s.repo.Sibling(strings.TrimSuffix(name, ".git"), tokens.Permissions{tokens.Contents: tokens.Read})
	e.sources = append(e.sources, source)
	if _, err := source.Token(ctx); errors.Is(err, tokens.ErrNoRepository) {
		return nil
	}
	return source.Token
}

func (e *equipment) close(ctx context.Context) {
	for _, source := range e.sources {
		source.Close(ctx)
	}
}
