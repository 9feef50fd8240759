package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// quarantine is a temporary repository that holds untrusted objects. It reads the mirror's, and
// nothing ever moves the other way.
type quarantine struct {
	repository
	// received are the objects in the pack that the mirror does not have.
	received []string
}

// abandonedAfter is when a quarantine can only have been left by a process that died.
const abandonedAfter = 24 * time.Hour

func (m *Mirror) newQuarantine() (*quarantine, error) { return m.newQuarantineOver(m.objects()) }

// newQuarantineOver returns one that reads an object directory in place of the mirror's.
func (m *Mirror) newQuarantineOver(objects string) (*quarantine, error) {
	parent := filepath.Join(string(m.repo), "quarantine")
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	others, _ := os.ReadDir(parent)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(parent, other.Name())) // the next check tries again
		}
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, err
	}
	repo, err := createRepository(dir, objects, map[string]string{
		"HEAD":   "ref: refs/heads/none\n",
		"config": "[core]\n\tbare = true\n\tfsync = none\n",
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &quarantine{repository: repo}, nil
}

func (q *quarantine) remove() error { return os.RemoveAll(string(q.repository)) }

// spool copies untrusted bytes to disk, so that a failure to read them is not taken for a fault in them.
func (q *quarantine) spool(r io.Reader) (*os.File, error) {
	file, err := os.Create(filepath.Join(string(q.repository), "incoming"))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(&cappedWriter{to: file, room: MaxBundleBytes}, r)
	if errors.Is(err, errTooLarge) {
		err = held(Oversized, "%v", err)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// openBundle spools a bundle, and calls use with its header and its pack.
func (q *quarantine) openBundle(bundle io.Reader, use func(bundleHeader, *io.SectionReader) error) error {
	file, err := q.spool(bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	whole := io.NewSectionReader(file, 0, MaxBundleBytes)
	buffered := bufio.NewReader(whole)
	header, err := readBundleHeader(buffered)
	if err != nil {
		return err
	}
	return use(header, remainder(whole, buffered))
}

// remainder returns what of whole has not been read through buffered.
func remainder(whole *io.SectionReader, buffered *bufio.Reader) *io.SectionReader {
	read, _ := whole.Seek(0, io.SeekCurrent) // which cannot fail
	read -= int64(buffered.Buffered())
	return io.NewSectionReader(whole, read, whole.Size()-read)
}

// receiveBundle takes in the objects of a bundle's HEAD, and returns that commit.
func (q *quarantine) receiveBundle(ctx context.Context, m *Mirror, s span, bundle io.Reader) (head string, err error) {
	err = q.openBundle(bundle, func(header bundleHeader, pack *io.SectionReader) error {
		if err := q.checkPrerequisites(ctx, s, header.prerequisites); err != nil {
			return err
		}
		if head, s.head = header.head, header.head; header.hasMore {
			return q.indexOnly(ctx, m, pack, s.revisions())
		}
		return q.index(ctx, m, pack, "--strict")
	})
	return head, err
}

// indexOnly takes in what some revisions need of a pack. The rest is never pushed, so what is wrong
// with it does not count.
func (q *quarantine) indexOnly(ctx context.Context, m *Mirror, pack *io.SectionReader, revisions []string) error {
	all, err := m.newQuarantine()
	if err != nil {
		return err
	}
	defer func() { _ = all.remove() }() // a later check clears what is left
	if _, err := all.store(ctx, pack); err != nil {
		return err
	}
	needed, err := all.pack(ctx, "", strings.Join(revisions, "\n")+"\n", "--revs", "--thin")
	if exitedWith(err, 128) && !machineTrouble.MatchString(err.Error()) {
		return held(Malformed, "the work is incomplete: %v", err)
	}
	if err != nil {
		return err
	}
	defer needed.Close()
	return q.index(ctx, m, io.NewSectionReader(needed, 0, MaxBundleBytes), "--strict")
}

// receivePack takes in the pack of a push, which may be thin.
func (q *quarantine) receivePack(ctx context.Context, m *Mirror, pack io.Reader) error {
	file, err := q.spool(pack)
	if err != nil {
		return err
	}
	defer file.Close()
	return q.index(ctx, m, io.NewSectionReader(file, 0, MaxBundleBytes), "--strict")
}

// index stores a pack, and notes which of its objects are new.
func (q *quarantine) index(ctx context.Context, m *Mirror, pack *io.SectionReader, options ...string) error {
	name, err := q.store(ctx, pack, options...)
	if err == nil {
		q.received, err = q.newObjects(ctx, m, name)
	}
	return err
}

// store has git keep a pack, and returns its name. Only with --strict must its objects be well formed,
// and all that they refer to be there.
func (q *quarantine) store(ctx context.Context, pack *io.SectionReader, options ...string) (string, error) {
	if err := measurePack(bufio.NewReader(io.NewSectionReader(pack, 0, pack.Size()))); err != nil {
		return "", err
	}
	cmd := q.git(ctx, append([]string{"index-pack", "--stdin", "--fix-thin"}, options...)...)
	cmd.Stdin = pack
	out, stderr, err := run(ctx, cmd)
	if exitedWith(err, 128) && !machineTrouble.MatchString(stderr) {
		return "", held(Malformed, "git does not accept the work, which is damaged or builds on another branch: %s", stderr)
	}
	return strings.TrimPrefix(out, "pack\t"), err
}

func (q *quarantine) newObjects(ctx context.Context, m *Mirror, pack string) ([]string, error) {
	index, err := os.Open(filepath.Join(string(q.repository), "objects", "pack", "pack-"+pack+".idx"))
	if err != nil {
		return nil, err
	}
	defer index.Close()
	list := q.git(ctx, "show-index")
	list.Stdin = index
	entries, _, err := run(ctx, list)
	if err != nil {
		return nil, err
	}
	var ids strings.Builder
	for entry := range strings.Lines(entries) { // offset, id, checksum
		fmt.Fprintln(&ids, strings.Fields(entry)[1])
	}

	answers, err := m.repo.feed(ctx, ids.String(), "cat-file", "--batch-check", "--buffer")
	var missing []string
	for answer := range strings.SplitSeq(answers, "\n") {
		if id, ok := strings.CutSuffix(answer, " missing"); ok {
			missing = append(missing, id)
		}
	}
	return missing, err
}

// maxListingBytes bounds what git may print about untrusted objects.
const maxListingBytes = 64 << 20

// list runs a git command whose output the untrusted objects decide.
func (q *quarantine) list(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	capped := &cappedWriter{to: &out, room: maxListingBytes}
	cmd := q.git(ctx, args...)
	cmd.Stdout = capped
	_, _, err := run(ctx, cmd)
	if capped.err != nil {
		return "", held(Oversized, "the work has too many files to check")
	}
	return out.String(), err
}
