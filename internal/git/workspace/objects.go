package workspace

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// objectReader reads objects through one long-running git process.
type objectReader struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
	trees    map[string][]treeEntry
	// entries counts what trees holds.
	entries int
}

// maxTreeEntries bounds the memory that parsed trees take.
const maxTreeEntries = 2_000_000

// The file modes that need telling apart.
const (
	modeMask      = 0o170000
	modeTree      = 0o040000
	modeSymlink   = 0o120000
	modeSubmodule = 0o160000
)

// node is what a tree holds under a name. The zero node is absence.
type node struct {
	mode uint64
	id   string
}

func (n node) isTree() bool      { return n.mode&modeMask == modeTree }
func (n node) isSymlink() bool   { return n.mode&modeMask == modeSymlink }
func (n node) isSubmodule() bool { return n.mode&modeMask == modeSubmodule }

// kind returns the type of the node's object.
func (n node) kind() string {
	switch {
	case n.isTree():
		return "tree"
	case n.isSubmodule():
		return "commit"
	default:
		return "blob"
	}
}

type treeEntry struct {
	node
	name string
}

// commit is the part of a commit object that the check uses.
type commit struct {
	id                string
	root              node
	parents           []string
	subject           string
	author, committer signature
}

// signature is who wrote or made a commit, and when.
type signature struct{ name, email, date string }

func (r repository) readObjects(ctx context.Context) (*objectReader, error) {
	cmd := r.git(ctx, "cat-file", "--batch")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &objectReader{cmd: cmd, requests: requests, answers: bufio.NewReader(answers), trees: map[string][]treeEntry{}}, nil
}

func (o *objectReader) close() {
	_ = o.cmd.Cancel() // it only reads, and may be in the middle of an answer
	_ = o.cmd.Wait()
}

// read returns an object's type and content.
func (o *objectReader) read(id string) (kind string, data []byte, err error) {
	kind, size, err := o.request(id)
	if err == nil {
		data, err = o.content(id, size)
	}
	return kind, data, err
}

// request asks for an object, whose content and a newline must be read next.
func (o *objectReader) request(id string) (kind string, size int, err error) {
	if _, err := io.WriteString(o.requests, id+"\n"); err != nil {
		return "", 0, fmt.Errorf("read object %s: %w", id, err)
	}
	return o.header(id)
}

func (o *objectReader) header(id string) (kind string, size int, err error) {
	header, err := o.answers.ReadString('\n')
	if err != nil {
		return "", 0, fmt.Errorf("read object %s: %w", id, err)
	}
	fields := strings.Fields(header) // id, type, size
	if len(fields) != 3 {
		return "", 0, held(Malformed, "the work needs the object %s and does not include it", id)
	}
	size, err = strconv.Atoi(fields[2])
	return fields[1], size, err
}

func (o *objectReader) content(id string, size int) ([]byte, error) {
	data := make([]byte, size+1)
	if _, err := io.ReadFull(o.answers, data); err != nil {
		return nil, fmt.Errorf("read object %s: %w", id, err)
	}
	return data[:size], nil
}

func (o *objectReader) commit(id string) (commit, error) {
	kind, data, err := o.read(id)
	if err != nil {
		return commit{}, err
	}
	if kind != "commit" {
		return commit{}, held(Malformed, "%s is a %s, not a commit", id, kind)
	}
	header, message, _ := strings.Cut(string(data), "\n\n")
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	c := commit{id: id, subject: strings.Clone(subject)}
	// Like git, read only the first line and the parents directly after it.
	tree, rest, _ := strings.Cut(header, "\n")
	c.root = node{mode: modeTree, id: strings.Clone(strings.TrimPrefix(tree, "tree "))}
	for line := range strings.SplitSeq(rest, "\n") {
		parent, ok := strings.CutPrefix(line, "parent ")
		if !ok {
			break
		}
		c.parents = append(c.parents, strings.Clone(parent))
	}
	c.author, c.committer = parseSignature(header, "author"), parseSignature(header, "committer")
	return c, nil
}

func parseSignature(header, role string) signature {
	_, line, _ := strings.Cut(header, "\n"+role+" ")
	line, _, _ = strings.Cut(line, "\n")
	name, rest, _ := strings.Cut(strings.Clone(line), " <")
	email, date, _ := strings.Cut(rest, "> ")
	return signature{name: name, email: email, date: date}
}

// rootOf returns a commit's tree, and the zero node for no commit.
func (o *objectReader) rootOf(id string) (node, error) {
	if id == "" {
		return node{}, nil
	}
	c, err := o.commit(id)
	return c.root, err
}

// children returns the entries of a tree, and nothing for any other node.
func (o *objectReader) children(n node) ([]treeEntry, error) {
	if !n.isTree() {
		return nil, nil
	}
	if entries, ok := o.trees[n.id]; ok {
		return entries, nil
	}
	err := o.loadTrees([]treeEntry{{node: n}})
	return o.trees[n.id], err
}

// maxLoaded is few enough that the requests fit in any pipe, so that git need not be read meanwhile.
const maxLoaded = 64

// loadTrees reads the trees among at most maxLoaded entries in one exchange with git, so that
// [objectReader.children] has them. After an error the reader is of no further use.
func (o *objectReader) loadTrees(wanted []treeEntry) error {
	var ids []string
	for _, entry := range wanted {
		if _, loaded := o.trees[entry.id]; entry.isTree() && !loaded && !slices.Contains(ids, entry.id) {
			ids = append(ids, entry.id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	if _, err := io.WriteString(o.requests, strings.Join(ids, "\n")+"\n"); err != nil {
		return fmt.Errorf("read object %s: %w", ids[0], err)
	}
	for _, id := range ids {
		_, size, err := o.header(id)
		if err != nil {
			return err
		}
		data, err := o.content(id, size)
		if err != nil {
			return err
		}
		entries, err := parseTree(data)
		if err != nil {
			return held(Malformed, "the tree %s is damaged", id)
		}
		if o.entries += len(entries); o.entries > maxTreeEntries {
			clear(o.trees)
			o.entries = len(entries)
		}
		o.trees[id] = entries
	}
	return nil
}

// lookUp returns what is at exactly this path, following no symlink.
func (o *objectReader) lookUp(root node, path string) (node, error) {
	for name := range strings.SplitSeq(path, "/") {
		entries, err := o.children(root)
		if err != nil {
			return node{}, err
		}
		root = node{}
		for _, entry := range entries {
			if entry.name == name {
				root = entry.node
				break
			}
		}
	}
	return root, nil
}

func parseTree(data []byte) ([]treeEntry, error) {
	const idBytes = 20
	var entries []treeEntry
	for len(data) > 0 {
		label, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(label), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < idBytes {
			return nil, errors.New("malformed tree entry")
		}
		entries = append(entries, treeEntry{node{mode, hex.EncodeToString(rest[:idBytes])}, name})
		data = rest[idBytes:]
	}
	return entries, nil
}
