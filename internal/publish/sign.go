package publish

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/workspace"
)

// maxInline bounds the text that is sent inside a tree, which saves a write for each file.
const maxInline = 1 << 20

// send pushes the work, with signatures if the role or a rule asks for them.
func (p *publication) send(ctx context.Context, work *workspace.Work) error {
	place := p.Run.Place
	push := func() error {
		if err := p.Save(ctx); err != nil {
			return err
		}
		return work.Push(ctx, p.repo.Remote(), place.Branch, cmp.Or(p.Run.Work.Replaceable, place.Merged))
	}
	if err := p.checkBranch(ctx); err != nil {
		return err
	}
	required, err := p.signaturesRequired(ctx)
	if err != nil {
		return err
	}
	if !required {
		// Classic branch protection cannot be read without an administrator's permission, but it refuses.
		err := push()
		if refused, ok := errors.AsType[*workspace.RefusedError](err); !ok || !strings.Contains(refused.Message, "verified signatures") {
			return err
		}
	}
	if err := p.sign(ctx, work); err != nil {
		return err
	}
	return push()
}

// signaturesRequired looks at the base too, into which an unsigned commit could not be merged.
func (p *publication) signaturesRequired(ctx context.Context) (bool, error) {
	if p.Role.Sign || p.Outputs.Signed.Commit != "" {
		return true, nil
	}
	for _, branch := range []string{p.Run.Place.Base, p.Run.Place.Branch} {
		if required, err := p.repo.RequiresSignatures(ctx, branch); required || err != nil {
			return required, err
		}
	}
	return false, nil
}

func (p *publication) sign(ctx context.Context, work *workspace.Work) (err error) {
	progress := &p.Outputs.Signed
	// An earlier try may have pushed its commits, and new signatures would make other ones.
	if progress.Commit != "" {
		if err := work.Adopt(ctx, p.repo.Remote(), progress.Commit); !errors.Is(err, workspace.ErrNoSuchRef) {
			return err
		}
	}
	signer := p.signAsApp
	if key := p.Config.Signing; key.SSHKeyFile != "" {
		signer = workspace.SSHKey{File: key.SSHKeyFile, Name: key.Name, Email: key.Email}.Sign
	}
	if progress.Commit, err = work.Sign(ctx, signer); err != nil {
		return err
	}
	p.Outputs.Made = nil
	return work.Adopt(ctx, p.repo.Remote(), progress.Commit)
}

// once has GitHub make a git object, unless an earlier try did. Work that takes more writes than a
// rate limit allows in a row would otherwise start afresh for ever, and use up the installation's.
func (p *publication) once(key string, create func() (id string, err error)) (string, error) {
	if id, made := p.Outputs.Made[key]; made {
		return id, nil
	}
	id, err := create()
	if err != nil {
		return "", err
	}
	if p.Outputs.Made == nil {
		p.Outputs.Made = map[string]string{}
	}
	p.Outputs.Made[key] = id
	return id, nil
}

func (p *publication) signAsApp(ctx context.Context, draft workspace.Draft) (string, error) {
	if _, err := p.once(draft.Tree, func() (string, error) { return draft.Tree, p.createTree(ctx, draft) }); err != nil {
		return "", err
	}
	return p.once(draft.ID, func() (string, error) { return p.createCommit(ctx, draft) })
}

// createCommit has GitHub make the commit, which it signs only if no author or committer is named.
func (p *publication) createCommit(ctx context.Context, draft workspace.Draft) (string, error) {
	request := &github.Commit{Message: &draft.Message, Tree: &github.Tree{SHA: &draft.Tree}}
	for _, parent := range draft.Parents {
		request.Parents = append(request.Parents, &github.Commit{SHA: &parent})
	}
	commit, _, err := p.repo.API.Git.CreateCommit(ctx, p.Repo.Owner, p.Repo.Name, request, nil)
	if err != nil {
		return "", err
	}
	return commit.GetSHA(), verified(commit, "this GitHub does not sign for Apps; give Paddock a key under signing")
}

// checkSignature asks what GitHub makes of the operator's key, which it can say only after the push.
func (p *publication) checkSignature(ctx context.Context) error {
	if p.Config.Signing.SSHKeyFile == "" || p.Outputs.Signed.Commit == "" {
		return nil
	}
	commit, _, err := p.repo.API.Git.GetCommit(ctx, p.Repo.Owner, p.Repo.Name, p.Outputs.Signed.Commit)
	if err != nil {
		return err
	}
	return verified(commit, "add the key, as a signing key, to the account that has signing.email")
}

func verified(commit *github.Commit, remedy string) error {
	if verification := commit.GetVerification(); !verification.GetVerified() {
		return &workspace.RefusedError{Message: fmt.Sprintf("commit %.12s is not verified (%s); %s", commit.GetSHA(), verification.GetReason(), remedy)}
	}
	return nil
}

func (p *publication) createTree(ctx context.Context, draft workspace.Draft) error {
	baseTree, changes, err := draft.Changes(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	// Deletions go first, since a file may give way to a directory of the same name, or the reverse.
	slices.SortStableFunc(changes, func(a, b workspace.Change) int { return cmp.Compare(len(a.Object), len(b.Object)) })
	entries := make([]*github.TreeEntry, len(changes))
	room := maxInline
	for i, change := range changes {
		if entries[i], err = p.treeEntry(ctx, draft, change, &room); err != nil {
			return err
		}
	}
	tree, _, err := p.repo.API.Git.CreateTree(ctx, p.Repo.Owner, p.Repo.Name, baseTree, entries)
	if err == nil && tree.GetSHA() != draft.Tree {
		return &workspace.RefusedError{Message: "GitHub's API cannot reproduce the work's files exactly, " +
			"as with a name that is not UTF-8; give Paddock a key under signing"}
	}
	return err
}

func (p *publication) treeEntry(ctx context.Context, draft workspace.Draft, change workspace.Change, room *int) (*github.TreeEntry, error) {
	const submodule = "160000"
	entry := &github.TreeEntry{Path: &change.Path, Mode: &change.Mode, Type: new("blob"), SHA: optional(change.Object)}
	if change.Mode == submodule {
		entry.Type = new("commit")
	}
	if change.Object == "" || change.Mode == submodule {
		return entry, nil
	}
	content, onRemote, err := draft.Blob(change.Object)
	if err != nil || onRemote {
		return entry, err
	}
	if len(content) > 0 && len(content) <= *room && utf8.Valid(content) && !slices.Contains(content, 0) {
		*room -= len(content)
		entry.SHA, entry.Content = nil, new(string(content))
		return entry, nil
	}
	_, err = p.once(change.Object, func() (string, error) {
		blob, _, err := p.repo.API.Git.CreateBlob(ctx, p.Repo.Owner, p.Repo.Name,
			&github.Blob{Content: new(base64.StdEncoding.EncodeToString(content)), Encoding: new("base64")})
		return blob.GetSHA(), err
	})
	return entry, err
}
