package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxBundleBytes bounds a bundle, and a pack that a sandbox pushes.
const MaxBundleBytes = 100 << 20

var errTooLarge = fmt.Errorf("the work is larger than %d MiB: keep build output and other large files out of it with .gitignore", MaxBundleBytes>>20)

const (
	bundleSignature = "# v2 git bundle\n"
	// notForHead is the comment on a prerequisite that only a bundle's further refs have.
	notForHead = "needed by refs/paddock only"
)

// bundleHeader is what comes before a bundle's pack, as gitformat-bundle(5) describes it.
type bundleHeader struct {
	head string
	// prerequisites are the commits that head is said to build on.
	prerequisites []string
	// hasMore says that there are refs besides head's, which are never pushed.
	hasMore bool
}

// readBundleHeader leaves r at the bundle's pack.
func readBundleHeader(r *bufio.Reader) (header bundleHeader, err error) {
	if signature, _ := r.ReadSlice('\n'); string(signature) != bundleSignature {
		return header, held(Malformed, "the work is not a git bundle")
	}
	for {
		line, err := r.ReadString('\n')
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		id, isPrerequisite := strings.CutPrefix(id, "-")
		switch {
		case err != nil, line == "\n" && header.head == "":
			return header, held(Malformed, "the bundle's header is incomplete")
		case line == "\n":
			return header, nil
		case !objectID.MatchString(id):
			return header, held(Malformed, "the bundle's header is damaged")
		case isPrerequisite:
			if name != notForHead {
				header.prerequisites = append(header.prerequisites, id)
			}
		case strings.HasPrefix(name, "refs/paddock/"):
			header.hasMore = true
		case header.head != "" && id != header.head:
			return header, held(Malformed, "the bundle does not name exactly one commit")
		default:
			header.head = id
		}
	}
}

// writeBundle writes all of a bundle of refs, the first of which is HEAD, or none of it. excluded are
// the revisions that its reader has.
func (q *quarantine) writeBundle(ctx context.Context, refs []ref, start string, excluded []string, w io.Writer) error {
	// HEAD's objects are listed alone, so that they need nothing which only another ref builds on.
	prerequisites, objects, err := q.bundleContents(ctx, refs[:1], excluded)
	if err != nil {
		return err
	}
	// The pack may be thin against the start alone, which whoever reads it is sure to have.
	thin := ""
	if slices.Contains(prerequisites, start) {
		thin = "-" + start + "\n"
	}
	var header strings.Builder
	header.WriteString(bundleSignature)
	for _, id := range prerequisites {
		fmt.Fprintf(&header, "-%s needed by HEAD\n", id)
	}
	if further := slices.DeleteFunc(slices.Clone(refs), func(r ref) bool { return r.commit == refs[0].commit }); len(further) > 0 {
		morePrerequisites, moreObjects, err := q.bundleContents(ctx, further, excluded)
		if err != nil {
			return err
		}
		for _, id := range morePrerequisites {
			if !slices.Contains(prerequisites, id) {
				fmt.Fprintf(&header, "-%s %s\n", id, notForHead)
			}
		}
		objects += moreObjects
	}
	for _, r := range refs {
		fmt.Fprintf(&header, "%s %s\n", r.commit, r.name)
	}

	file, err := q.pack(ctx, header.String()+"\n", thin+objects)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, io.NewSectionReader(file, 0, MaxBundleBytes))
	return err
}

// bundleContents returns the excluded commits that refs build on, and a list of the objects that they
// add. A file that only a newer base has is not here to be listed; the reader has it from that base.
func (q *quarantine) bundleContents(ctx context.Context, refs []ref, excluded []string) (prerequisites []string, objects string, err error) {
	revisions := slices.Clone(excluded)
	for _, r := range refs {
		revisions = append(revisions, r.commit)
	}
	commits, err := q.commits(ctx, append([]string{"--boundary"}, revisions...)...)
	if err != nil {
		return nil, "", err
	}
	for _, line := range commits {
		if id, isBoundary := strings.CutPrefix(line, "-"); isBoundary {
			prerequisites = append(prerequisites, id)
		}
	}
	for _, r := range refs {
		if !slices.Contains(commits, r.commit) && !slices.Contains(prerequisites, r.commit) {
			prerequisites = append(prerequisites, r.commit)
		}
	}
	objects, err = q.list(ctx, append([]string{"rev-list", "--objects", "--missing=allow-any"}, revisions...)...)
	return prerequisites, objects, err
}

// pack writes a header and a pack of the listed objects to a file, within [MaxBundleBytes].
func (q *quarantine) pack(ctx context.Context, header, objects string, options ...string) (*os.File, error) {
	file, err := os.Create(filepath.Join(string(q.repository), "outgoing"))
	if err != nil {
		return nil, err
	}
	capped := &cappedWriter{to: file, room: MaxBundleBytes}
	if _, err = io.WriteString(capped, header); err == nil {
		cmd := q.git(ctx, append([]string{"pack-objects", "--quiet", "--stdout", "--delta-base-offset"}, options...)...)
		cmd.Stdin, cmd.Stdout = strings.NewReader(objects), capped
		_, _, err = run(ctx, cmd)
	}
	if errors.Is(capped.err, errTooLarge) {
		err = held(Oversized, "%v", errTooLarge)
	} else if capped.err != nil {
		err = capped.err
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
