package workspace

import (
	"context"
	"strings"
)

// A mirror's tags come with fetches that list the remote's refs anyway, so they cost no request.

// tag is a ref under refs/tags, and the commit or the annotation that it names.
type tag struct{ object, ref string }

// tags lists those in the history of any of the commits or, given none, all of them.
func (d mirrorDir) tags(ctx context.Context, commits ...string) ([]tag, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname)"}
	for _, commit := range commits {
		args = append(args, "--merged="+commit)
	}
	listing, err := d.repo.output(ctx, append(args, "refs/tags")...)
	var tags []tag
	for line := range strings.SplitSeq(listing, "\n") {
		if object, ref, ok := strings.Cut(line, " "); ok {
			tags = append(tags, tag{object, ref})
		}
	}
	return tags, err
}

func objectsOf(tags []tag) []string {
	objects := make([]string, len(tags))
	for i, t := range tags {
		objects[i] = t.object
	}
	return objects
}
