package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
)

// maxInline bounds the text that is sent inside a tree, which saves a write for each file.
const maxInline = 1 << 20

// signer signs a session's work: with the operator's key or, without one, by having GitHub make the commits.
type signer struct {
	scope
	key config.Signing
}

// required reports whether the work must be signed. The base's rules count too, since they decide the merge.
func (g signer) required(ctx context.Context) (bool, error) {
	if g.lease.Session.Role.Sign || g.lease.Session.Outputs.Signed.Commit != "" {
		return true, nil
	}
	for _, branch := range []string{g.lease.Session.Run.Checkout.Base, g.lease.Session.Run.Checkout.Branch} {
		if rules, err := g.repo.Rulesets().Rules(ctx, branch); err != nil || rules.Has("required_signatures") {
			return err == nil, err
		}
	}
	return false, nil
}

func (g signer) sign(ctx context.Context, work *workspace.Work) (err error) {
	// An earlier try may have pushed its commits, and new signatures would make other ones.
	if signed := g.lease.Session.Outputs.Signed.Commit; signed != "" {
		if err := work.Adopt(ctx, g.repo.Remote(), signed); !errors.Is(err, workspace.ErrNoSuchRef) {
			return err
		}
	}
	signed, err := work.Sign(ctx, g.signCommit)
	if err != nil {
		return err
	}
	record.Apply(g.lease.Session, record.Signed{Commit: signed})
	return work.Adopt(ctx, g.repo.Remote(), signed)
}

// signMerge signs a merge on top of work that was signed. It is not stored, since another try merges anew.
func (g signer) signMerge(ctx context.Context, merge *workspace.Work) error {
	if g.lease.Session.Outputs.Signed.Commit == "" {
		return nil
	}
	signed, err := merge.Sign(ctx, g.signCommit)
	if err != nil {
		return err
	}
	return merge.Adopt(ctx, g.repo.Remote(), signed)
}

func (g signer) signCommit(ctx context.Context, draft workspace.Draft) (string, error) {
	if g.key.SSHKeyFile != "" {
		return workspace.SSHKey{File: g.key.SSHKeyFile, Name: g.key.Name, Email: g.key.Email}.Sign(ctx, draft)
	}
	return g.signAsApp(ctx, draft)
}

// once has GitHub make a git object, unless an earlier try did. Work that takes more writes than a
// rate limit allows in a row would otherwise start afresh for ever, and use up the installation's.
func (g signer) once(key string, create func() (id string, err error)) (string, error) {
	if id, made := g.lease.Session.Outputs.Made[key]; made {
		return id, nil
	}
	id, err := create()
	if err != nil {
		return "", err
	}
	record.Apply(g.lease.Session, record.ObjectMade{For: key, ID: id})
	return id, nil
}

func (g signer) signAsApp(ctx context.Context, draft workspace.Draft) (string, error) {
	if _, err := g.once(draft.Tree, func() (string, error) { return draft.Tree, g.createTree(ctx, draft) }); err != nil {
		return "", err
	}
	return g.once(draft.ID, func() (string, error) { return g.createCommit(ctx, draft) })
}

// createCommit has GitHub make and sign the commit.
func (g signer) createCommit(ctx context.Context, draft workspace.Draft) (string, error) {
	commit, err := g.repo.Objects().CreateCommit(ctx, draft.Message, draft.Tree, draft.Parents)
	if err != nil {
		return "", err
	}
	return commit.SHA, verified(commit, "this GitHub does not sign for Apps; give Paddock a key under signing")
}

// checkSignature asks whether GitHub accepts the operator's key, which it can say only after the push.
func (g signer) checkSignature(ctx context.Context) error {
	if g.key.SSHKeyFile == "" || g.lease.Session.Outputs.Signed.Commit == "" {
		return nil
	}
	commit, err := g.repo.Objects().Commit(ctx, g.lease.Session.Outputs.Signed.Commit)
	if err != nil {
		return err
	}
	return verified(commit, "add the key, as a signing key, to the account that has signing.email")
}

func verified(commit github.Commit, remedy string) error {
	if !commit.Verified {
		return &workspace.RefusedError{Message: fmt.Sprintf("commit %.12s is not verified (%s); %s", commit.SHA, commit.Reason, remedy)}
	}
	return nil
}

func (g signer) createTree(ctx context.Context, draft workspace.Draft) error {
	baseTree, changes, err := draft.Changes(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	// Deletions go first, since a file may give way to a directory of the same name, or the reverse.
	slices.SortStableFunc(changes, func(a, b workspace.Change) int { return cmp.Compare(len(a.Object), len(b.Object)) })
	entries := make([]github.TreeEntry, len(changes))
	room := maxInline
	for i, change := range changes {
		if entries[i], err = g.treeEntry(ctx, draft, change, &room); err != nil {
			return err
		}
	}
	tree, err := g.repo.Objects().CreateTree(ctx, baseTree, entries)
	if err == nil && tree != draft.Tree {
		return &workspace.RefusedError{Message: "GitHub's API cannot reproduce the work's files exactly, " +
			"as with a name that is not UTF-8; give Paddock a key under signing"}
	}
	return err
}

func (g signer) treeEntry(ctx context.Context, draft workspace.Draft, change workspace.Change, room *int) (github.TreeEntry, error) {
	entry := github.TreeEntry{Path: change.Path, Mode: change.Mode, SHA: change.Object}
	if change.Object == "" || change.Mode == github.SubmoduleMode {
		return entry, nil
	}
	content, onRemote, err := draft.Blob(change.Object)
	if err != nil || onRemote {
		return entry, err
	}
	if len(content) > 0 && len(content) <= *room && utf8.Valid(content) && !slices.Contains(content, 0) {
		*room -= len(content)
		entry.SHA, entry.Content = "", string(content)
		return entry, nil
	}
	_, err = g.once(change.Object, func() (string, error) { return g.repo.Objects().CreateBlob(ctx, content) })
	return entry, err
}
