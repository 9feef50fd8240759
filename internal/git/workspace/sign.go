package workspace

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// Draft is one of the work's commits, to be made again with a signature.
type Draft struct {
	// ID is that of the unsigned commit.
	ID string
	// Parents are the signed counterparts of the commit's own.
	Parents       []string
	Tree, Message string

	original   commit
	quarantine *quarantine
	objects    *objectReader
	mirror     *objectReader
}

// Change is a file that differs between a commit and its first parent.
type Change struct {
	Path string
	// Mode is git's. Object is empty for a deletion.
	Mode, Object string
}

// Changes returns the tree of the draft's first parent, if it has one, and what the draft changes in it.
func (d Draft) Changes(ctx context.Context) (baseTree string, changes []Change, err error) {
	args := []string{"diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", "--root", d.original.id}
	if len(d.original.parents) > 0 {
		parent, err := d.objects.commit(d.original.parents[0])
		if err != nil {
			return "", nil, err
		}
		baseTree = parent.root.id
		args = append(args[:len(args)-1], baseTree, d.Tree)
	}
	listing, err := d.quarantine.list(ctx, args...)
	for fields := strings.Split(listing, "\x00"); len(fields) > 1; fields = fields[2:] {
		about := strings.Fields(strings.TrimPrefix(fields[0], ":")) // two modes, two objects, a status
		if about[4] == "D" {
			changes = append(changes, Change{Path: fields[1], Mode: about[0]})
		} else {
			changes = append(changes, Change{Path: fields[1], Mode: about[1], Object: about[3]})
		}
	}
	return baseTree, changes, err
}

// Blob returns the content of a changed file, and whether the remote is known to have it already.
func (d Draft) Blob(object string) (content []byte, onRemote bool, err error) {
	if _, content, err = d.mirror.read(object); !isMalformed(err) {
		return content, err == nil, err
	}
	_, content, err = d.objects.read(object)
	return content, false, err
}

// SSHKey signs commits on this machine, with git and ssh-keygen.
type SSHKey struct {
	File string
	// Name and Email become the committer's. The author stays as it was.
	Name, Email string
}

// Sign makes the commit beside the work's own objects.
func (k SSHKey) Sign(ctx context.Context, d Draft) (string, error) {
	author, err := d.quarantine.output(ctx, "log", "-1", "--format=%an%x00%ae%x00%ad%x00%cd", "--date=raw", d.original.id)
	if err != nil {
		return "", err
	}
	args := []string{"-c", "gpg.format=ssh", "-c", "user.signingKey=" + k.File, "commit-tree", "--gpg-sign", d.Tree}
	for _, parent := range d.Parents {
		args = append(args, "-p", parent)
	}
	cmd := d.quarantine.git(ctx, args...)
	cmd.Stdin = strings.NewReader(d.Message)
	cmd.Env = append(cmd.Env, "GIT_COMMITTER_NAME="+k.Name, "GIT_COMMITTER_EMAIL="+k.Email, "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false")
	names := []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"}
	for i, value := range strings.SplitN(author, "\x00", len(names)) {
		cmd.Env = append(cmd.Env, names[i]+"="+value)
	}
	id, _, err := run(ctx, cmd)
	if err != nil {
		return "", fmt.Errorf("sign with signing.ssh_key_file, which needs git 2.34, ssh-keygen and no passphrase: %w", err)
	}
	return id, nil
}

// Sign has sign make each of the work's commits again, parents first, and returns the new head,
// for [Work.Adopt].
func (w *Work) Sign(ctx context.Context, sign func(context.Context, Draft) (string, error)) (string, error) {
	objects, err := w.quarantine.readObjects(ctx)
	if err != nil {
		return "", err
	}
	defer objects.close()
	mirror, err := w.mirror.repo.readObjects(ctx)
	if err != nil {
		return "", err
	}
	defer mirror.close()

	signed := map[string]string{}
	counterpart := func(id string) string { return cmp.Or(signed[id], id) }
	for _, c := range w.Commits {
		draft := Draft{ID: c.ID, quarantine: w.quarantine, objects: objects, mirror: mirror}
		if draft.original, err = objects.commit(c.ID); err != nil {
			return "", err
		}
		// A person's commit that the agent merged stays theirs. The mirror has only what the remote had.
		if _, _, err := mirror.read(c.ID); err == nil && !w.rules.isOwn(draft.original) {
			continue
		} else if err != nil && !isMalformed(err) {
			return "", err
		}
		_, raw, err := objects.read(c.ID)
		if err != nil {
			return "", err
		}
		_, draft.Message, _ = strings.Cut(string(raw), "\n\n")
		draft.Tree = draft.original.root.id
		for _, parent := range draft.original.parents {
			draft.Parents = append(draft.Parents, counterpart(parent))
		}
		if signed[c.ID], err = sign(ctx, draft); err != nil {
			return "", err
		}
	}
	return counterpart(w.Head), nil
}

// Adopt makes a signed commit the work's head, fetching it if the remote made it. It refuses one
// whose files are not exactly those that were checked.
func (w *Work) Adopt(ctx context.Context, remote Remote, signed string) error {
	if err := validateCommit(signed); err != nil {
		return err
	}
	if _, err := w.quarantine.output(ctx, "cat-file", "-e", signed); err != nil {
		if err := w.mirror.FetchCommit(ctx, remote, signed); err != nil {
			return err
		}
	}
	_, err := w.quarantine.output(ctx, "diff-tree", "--quiet", "-r", w.Head, signed)
	if exitedWith(err, 1) {
		return &RefusedError{Message: fmt.Sprintf("the signed commit %.12s does not hold the work's files", signed)}
	}
	if err == nil {
		w.Head = signed
	}
	return err
}
