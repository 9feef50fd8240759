package workspace

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// emptyTree is the id of the tree with no entries, which every repository has.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// mergeBase returns the newest commit that commit shares with any of the others, or "" if there is none.
func (q *quarantine) mergeBase(ctx context.Context, commit string, others ...string) (string, error) {
	id, err := q.output(ctx, append([]string{"merge-base", commit}, others...)...)
	if exitedWith(err, 1) {
		return "", nil
	}
	return id, err
}

// commits lists the commits that the arguments of "git rev-list" select, parents first.
func (q *quarantine) commits(ctx context.Context, revisions ...string) ([]string, error) {
	listing, err := q.list(ctx, append([]string{"rev-list", "--topo-order", "--reverse"}, revisions...)...)
	return strings.Fields(listing), err
}

// change is a path at which two trees differ.
type change struct {
	path     string
	was, now node
}

// changes compares two commits or trees, without reading their files.
func (q *quarantine) changes(ctx context.Context, from, to string) ([]change, error) {
	return parseChanges(q.list(ctx, "diff-tree", "-r", "-z", "--no-renames", from, to))
}

func parseChanges(listing string, err error) ([]change, error) {
	if err != nil {
		return nil, err
	}
	nodeOf := func(octal, id string) node {
		if mode, _ := strconv.ParseUint(octal, 8, 32); mode != 0 {
			return node{mode: mode, id: id}
		}
		return node{}
	}
	var changes []change
	for fields := strings.Split(listing, "\x00"); len(fields) > 1; fields = fields[2:] {
		about := strings.Fields(strings.TrimPrefix(fields[0], ":")) // two modes, two objects, a status
		if len(about) != 5 {
			return nil, fmt.Errorf("git described a change as %q", fields[0])
		}
		changes = append(changes, change{path: fields[1], was: nodeOf(about[0], about[2]), now: nodeOf(about[1], about[3])})
	}
	return changes, nil
}
