package workspace

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxCommits bounds the new commits in one piece of work.
const maxCommits = 2000

// inspection is one run of the check over the commits in a quarantine.
type inspection struct {
	*surveyor
	quarantine *quarantine
	rules      Rules
	// base is the tree at the tip of the base branch.
	base node
	// links are the protected symlinks of the start, the base and the head. They count for every
	// commit, so that a target cannot be changed on a side branch where the link is absent.
	links    []link
	findings []Finding
	large    largeFiles
}

// span says which commits to check: those that head has and no known commit has.
type span struct {
	head, start string
	// base is the tip of the base branch and pushed the tip of the session's branch. Either may be empty.
	base, pushed string
	// ownsPushed says that the session may replace what it pushed.
	ownsPushed bool
}

func (s span) revisions() []string {
	known := slices.DeleteFunc([]string{s.start, s.base, s.pushed}, func(id string) bool { return id == "" })
	return slices.Concat([]string{s.head, "--not"}, known)
}

// inspect returns the new commits, oldest first, and the new Git LFS pointers, or a [HeldError].
func (q *quarantine) inspect(ctx context.Context, rules Rules, s span) ([]commit, largeFiles, error) {
	objects, err := q.readObjects(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer objects.close()
	in := &inspection{
		surveyor:   &surveyor{objects: objects, exempt: rules.Exempt, workflows: rules.Workflows, plain: map[string]int{}},
		quarantine: q,
		rules:      rules,
	}
	commits, err := in.newCommits(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	if err := in.learnLinks(s); err != nil {
		return nil, nil, err
	}
	for _, c := range commits {
		if err := in.checkProtected(ctx, c); err != nil {
			return nil, nil, err
		}
	}
	if err := in.checkSecrets(ctx, s); err != nil {
		return nil, nil, err
	}
	if len(in.findings) > 0 {
		return nil, nil, &HeldError{Findings: in.findings}
	}
	return commits, in.large, nil
}

// report adds a finding, unless an earlier commit gave the same one.
func (in *inspection) report(f Finding) {
	repeated := slices.ContainsFunc(in.findings, func(other Finding) bool {
		return f.Path != "" && other.Path == f.Path && other.Kind == f.Kind
	})
	if !repeated && len(in.findings) < maxFindings {
		in.findings = append(in.findings, f)
	}
}

func (in *inspection) newCommits(ctx context.Context, s span) ([]commit, error) {
	if _, err := in.objects.commit(s.head); err != nil {
		return nil, err
	}
	if err := in.checkHistory(ctx, s); err != nil {
		return nil, err
	}
	ids, err := in.quarantine.commits(ctx, s.revisions()...)
	if err != nil {
		return nil, err
	}
	if len(ids) > maxCommits {
		return nil, held(Oversized, "the work has more than %d commits", maxCommits)
	}
	commits := make([]commit, len(ids))
	for i, id := range ids {
		if commits[i], err = in.objects.commit(id); err != nil {
			return nil, err
		}
	}
	return commits, in.checkCopies(ctx, s, commits)
}

func (in *inspection) learnLinks(s span) (err error) {
	if in.base, err = in.objects.rootOf(s.base); err != nil {
		return err
	}
	for _, id := range []string{s.start, s.base, s.head} {
		root, err := in.objects.rootOf(id)
		if err != nil {
			return err
		}
		found, err := in.survey(root, nil)
		if err != nil {
			return err
		}
		in.links = append(in.links, found.links...)
	}
	return nil
}

// ancestry is the trees that a commit was made from. For a commit that is no merge of two, all three
// are its first parent's.
type ancestry struct{ ours, theirs, common node }

func (in *inspection) ancestryOf(ctx context.Context, c commit) (a ancestry, err error) {
	if len(c.parents) == 0 {
		return a, nil
	}
	if a.ours, err = in.objects.rootOf(c.parents[0]); err != nil {
		return ancestry{}, err
	}
	if len(c.parents) != 2 {
		return ancestry{a.ours, a.ours, a.ours}, nil
	}
	if a.theirs, err = in.objects.rootOf(c.parents[1]); err != nil {
		return a, err
	}
	common, err := in.quarantine.mergeBase(ctx, c.parents[0], c.parents[1])
	if err != nil {
		return a, err
	}
	a.common, err = in.objects.rootOf(common)
	return a, err
}

// checkProtected reports the protected files that c itself changes.
func (in *inspection) checkProtected(ctx context.Context, c commit) error {
	from, err := in.ancestryOf(ctx, c)
	if err != nil {
		return err
	}
	reasons := map[string]string{}
	for _, root := range slices.Compact([]node{from.ours, from.theirs, c.root}) {
		found, err := in.survey(root, in.links)
		if err != nil {
			return err
		}
		maps.Copy(reasons, found.files)
	}
	for _, file := range slices.Sorted(maps.Keys(reasons)) {
		inherited, err := in.isInherited(file, c.root, from)
		if err != nil {
			return err
		}
		if !inherited {
			in.report(Finding{Kind: ProtectedPath, Commit: c.id, Path: file, Detail: reasons[file]})
		}
	}
	return nil
}

// isInherited reports whether a file is what the base branch has, or what merging the parents gives
// when nobody has to choose. Matching one parent is not enough: that would let a merge undo a change.
func (in *inspection) isInherited(file string, root node, from ancestry) (bool, error) {
	var versions [5]node
	for i, tree := range []node{root, from.ours, from.theirs, from.common, in.base} {
		var err error
		if versions[i], err = in.objects.lookUp(tree, file); err != nil {
			return false, err
		}
	}
	now, ours, theirs, common, base := versions[0], versions[1], versions[2], versions[3], versions[4]
	return now == ours && (theirs == common || theirs == ours) ||
		now == theirs && ours == common ||
		now == base && in.base != node{}, nil
}

// checkSecrets reads every new object, and every object in the pack that no commit uses, since the
// remote would store those too.
func (in *inspection) checkSecrets(ctx context.Context, s span) error {
	listing, err := in.quarantine.list(ctx, append([]string{"rev-list", "--objects"}, s.revisions()...)...)
	if exitedWith(err, 128) {
		return held(Malformed, "the work is incomplete: %v", err)
	}
	if err != nil {
		return err
	}
	scanned := map[string]bool{}
	for _, line := range slices.Concat(strings.Split(listing, "\n"), in.quarantine.received) {
		id, file, _ := strings.Cut(line, " ")
		if id == "" || scanned[id] {
			continue
		}
		scanned[id] = true
		if err := in.scan(id, file); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) scan(id, file string) error {
	kind, data, err := in.objects.read(id)
	switch {
	case err != nil:
		return err
	case kind == "tree":
		return in.scanNames(id, file, data)
	case !in.holdsSecret(data):
		in.large.note(file, data)
	case kind == "commit":
		in.report(Finding{Kind: SecretInCommit, Commit: id, Detail: "a commit's message or author holds a real secret"})
	case file == "":
		in.report(Finding{Kind: SecretInFile, Detail: "the object " + id + " holds a real secret"})
	default:
		in.report(Finding{Kind: SecretInFile, Path: file, Detail: "holds a real secret"})
	}
	return nil
}

func (in *inspection) holdsSecret(data []byte) bool {
	found, err := in.rules.Secrets.Scan(bytes.NewReader(data))
	return found || err != nil
}

// scanNames looks at whole paths, since a secret may have a slash in it.
func (in *inspection) scanNames(id, dir string, tree []byte) error {
	entries, err := parseTree(tree)
	if err != nil {
		return held(Malformed, "the tree %s is damaged", id)
	}
	files := make([]string, len(entries))
	for i, entry := range entries {
		files[i] = path.Join(dir, entry.name)
	}
	if !in.holdsSecret([]byte(strings.Join(files, "\x00"))) {
		return nil
	}
	for _, file := range files {
		if in.holdsSecret([]byte(file)) {
			in.report(Finding{Kind: SecretInPath, Path: file, Detail: "has a real secret in its name"})
		}
	}
	return nil
}
