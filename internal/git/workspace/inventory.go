package workspace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// inventory is what inventory.sh found in a clone. The agent can influence all of it, so it decides
// only what is offered to [Mirror.Check], never what that allows.
type inventory struct {
	// refs are the branches, tags, stashes, abandoned detached commits and copies that [Gather] found.
	refs []ref
	// worktrees has the clone's own first.
	worktrees []worktree
	// base is the base branch as the agent last fetched it.
	base string
	// made are the commits that did not come from the remote.
	made map[string]bool
	// damaged says that some of .git could not be read.
	damaged bool

	// combined says that the agent ran a command that can meet a conflict, and resolved are the paths
	// that are known to have had one.
	combined bool
	resolved map[string]bool

	// unsent maps the objects that the pack lacks to why.
	unsent map[string]Finding
	// nested are the paths of worktrees and other clones inside the tree.
	nested map[string]bool
	// leftOut are the files that no commit took.
	leftOut []Finding

	// newFiles is set, and the inventory incomplete, if there are too many to read. newRoots are the
	// same with each wholly new directory in place of its files.
	newFiles, newRoots []string
	// complete says that a pack follows.
	complete bool
}

type ref struct{ name, commit string }

type worktree struct {
	// path is empty for the clone's own.
	path string
	// head is empty on a branch that has no commit yet.
	head string
	// uncommitted is a commit on head of what is not committed, if there is any such thing.
	uncommitted string
	// operation is the one that is unfinished, such as "merge".
	operation string
	unmerged  []string
	// vanished says that it was outside the clone, and that its files cannot be read.
	vanished bool
}

// maxFactBytes bounds the facts that are read. Past it, the rest of a list of new files is not needed.
const maxFactBytes = 64 << 20

// readInventory reads facts, and leaves r at the pack.
func readInventory(r *bufio.Reader) (*inventory, error) {
	in := &inventory{made: map[string]bool{}, resolved: map[string]bool{}, unsent: map[string]Finding{}, nested: map[string]bool{}}
	for read := 0; !in.complete && read < maxFactBytes; {
		line, err := r.ReadString('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		read += len(line)
		fact, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if !in.addHistory(fact, value) && !in.addState(fact, value) && !in.addFile(fact, value) {
			return nil, fmt.Errorf("the sandbox reported %q", shorten(line))
		}
	}
	if len(in.newFiles) == 0 && (!in.complete || len(in.worktrees) == 0 || in.base == "") {
		return nil, errors.New("the sandbox's report is incomplete")
	}
	return in, nil
}

// addHistory records a fact about commits, and reports whether it is one.
func (in *inventory) addHistory(fact, value string) bool {
	id, name, _ := strings.Cut(value, " ")
	switch {
	case fact == "damaged":
		in.damaged = true
	case fact == "combined":
		in.combined = true
	case fact == "pack":
		in.complete = true
	case fact == "worktree" && id == "-":
		in.worktrees = append(in.worktrees, worktree{path: name})
	case !objectID.MatchString(id):
		return false
	case fact == "worktree":
		in.worktrees = append(in.worktrees, worktree{path: name, head: id})
	case fact == "ref":
		in.refs = append(in.refs, ref{name: name, commit: id})
	case fact == "made":
		in.made[id] = true
	case fact == "base":
		in.base = id
	case fact == "submodule-commit":
		in.unsent[id] = Finding{Kind: Unpublishable, Detail: "is a submodule at a commit that was made in this session, which only its own repository could hold"}
	default:
		return false
	}
	return true
}

// addState records a fact about the last worktree, and reports whether it is one.
func (in *inventory) addState(fact, value string) bool {
	if len(in.worktrees) == 0 {
		return false
	}
	tree := &in.worktrees[len(in.worktrees)-1]
	_, path, _ := strings.Cut(value, "\t") // after an index entry's mode, object and stage
	switch fact {
	case "uncommitted":
		tree.uncommitted = value
		return objectID.MatchString(value)
	case "operation":
		if tree.operation == "" {
			tree.operation = operationOf(value)
		}
	case "vanished":
		tree.vanished = true
	case "unmerged":
		tree.unmerged = slices.Compact(append(tree.unmerged, unquote(path)))
	case "resolved":
		in.resolved[unquote(path)] = true
	default:
		return false
	}
	return true
}

// operationOf names the operation that leaves a file in the git directory while it is under way.
func operationOf(marker string) string {
	switch marker {
	case "MERGE_HEAD":
		return "merge"
	case "rebase-merge", "rebase-apply/rebasing":
		return "rebase"
	case "rebase-apply/applying":
		return "git am"
	case "CHERRY_PICK_HEAD":
		return "cherry-pick"
	case "REVERT_HEAD":
		return "revert"
	case "BISECT_LOG":
		return "bisect"
	default:
		return "series of cherry-picks or reverts"
	}
}

// addFile records a fact about a file of the last worktree, and reports whether it is one.
func (in *inventory) addFile(fact, value string) bool {
	first, rest, _ := strings.Cut(value, " ")
	switch fact {
	case "new-file":
		in.newFiles = append(in.newFiles, unquote(value))
	case "new-root":
		in.newRoots = append(in.newRoots, unquote(value))
	case "large-blob":
		id, _, _ := strings.Cut(rest, " ")
		in.unsent[id] = Finding{Kind: Oversized, Detail: whyTooLarge(first)}
	case "large-file":
		in.leaveOut(Oversized, unquote(rest), whyTooLarge(first))
	case "refused":
		in.leaveOut(Unpublishable, unquote(value), "has a name, a type or an encoding that git does not accept")
	case "special":
		in.leaveOut(Unpublishable, value, "is a named pipe or a socket, which git cannot hold")
	case "edited-submodule":
		in.leaveOut(Unpublishable, rest, "is a submodule with uncommitted changes or another branch, which only its own repository could hold")
	case "clone-at":
		in.nested[value] = true
		in.leaveOut(Unpublishable, value, "is a clone of a repository, and not a declared submodule")
	case "worktree-at":
		in.nested[value] = true
	case "warning":
		if _, dir, found := strings.Cut(value, "could not open directory '"); found {
			dir, _, _ = strings.Cut(dir, "/': ")
			in.leaveOut(Unpublishable, dir, "is a directory that is too deep, or otherwise cannot be read")
		}
	default:
		return false
	}
	return true
}

func (in *inventory) leaveOut(kind Kind, path, detail string) {
	if n := len(in.worktrees); n > 1 {
		path = strings.TrimPrefix(in.worktrees[n-1].path, "/") + "/" + path
	}
	in.leftOut = append(in.leftOut, Finding{Kind: kind, Path: path, Detail: detail})
}

func whyTooLarge(size string) string {
	if bytes, _ := strconv.ParseInt(size, 10, 64); bytes > maxObjectBytes {
		return fmt.Sprintf("is larger than %d MiB: add it to .gitignore, or track it with Git LFS", maxObjectBytes>>20)
	}
	return fmt.Sprintf("does not fit in the %d MiB that a session's work may take, or on the worker's disk", MaxBundleBytes>>20)
}

// unquote undoes the quoting that git gives an unusual path.
func unquote(path string) string {
	if plain, err := strconv.Unquote(path); err == nil && path[0] == '"' {
		return plain
	}
	return path
}
