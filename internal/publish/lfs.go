package publish

import (
	"context"

	"github.com/paddock-app/paddock/internal/lfs"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
)

// uploadLFS takes the server's address from the operator's file, never from the repository.
func (p *publication) uploadLFS(ctx context.Context, work *workspace.Work) error {
	server := lfs.Server{URL: p.repo.Remote().LFSURL(), Token: p.repo.Token, Transport: p.Hub.Transport()}
	return work.UploadLFS(ctx, server, p.Run.Place.Branch, p.Secrets, p.Store.Read(ctx, p.ID, store.LFS))
}
