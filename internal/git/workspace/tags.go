package workspace

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
)

// A mirror's tags come with fetches that list the remote's refs anyway, so they cost no request.

// tag is a ref under refs/tags, and the commit or the annotation that it names.
type tag struct{ object, ref string }

// tagTrouble matches what git says when it has the branch, and cannot store or remove some tag.
var tagTrouble = regexp.MustCompile(`refs/tags/|packed-refs\.lock`)

// fetchWithTags also makes the mirror's tags those of the remote, unless they would fail the fetch.
func (m *Mirror) fetchWithTags(ctx context.Context, remote Remote, source string) (string, error) {
	options := fetchOptions{tags: true, listAll: objectID.MatchString(source)}
	commit, err := m.fetch(ctx, remote, source, options)
	// In the older protocol, a server may refuse a commit that no ref names.
	if err != nil && tagTrouble.MatchString(err.Error()) || options.listAll && errors.Is(err, ErrNoSuchRef) {
		return m.fetch(ctx, remote, source, fetchOptions{})
	}
	return commit, err
}

// isNew reports whether nothing has been fetched yet.
func (m *Mirror) isNew() bool {
	_, err := os.Lstat(m.path("refs", "fetched"))
	return err != nil
}

// tags lists those in the history of any of the commits or, given none, all of them.
func (m *Mirror) tags(ctx context.Context, commits ...string) ([]tag, error) {
	args := []string{"for-each-ref", "--format=%(objectname) %(refname)"}
	for _, commit := range commits {
		args = append(args, "--merged="+commit)
	}
	listing, err := m.repo.output(ctx, append(args, "refs/tags")...)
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
