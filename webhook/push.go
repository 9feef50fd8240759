package webhook

import "bytes"

// maxCommits is as many as a push event is sure to list in full.
const maxCommits = 20

// pushedCommits is what a push's commits show. Their lists of files can be huge, so they are searched and not decoded.
type pushedCommits struct{ spareRoles bool }

func (c *pushedCommits) UnmarshalJSON(text []byte) error {
	listed := bytes.Count(text, []byte(`"modified"`))
	c.spareRoles = listed > 0 && listed < maxCommits && !bytes.Contains(text, []byte("paddock.y"))
	return nil
}

// mayChangeRoles holds for a push to the default branch, unless its commits show that it left the roles file alone.
func (p *payload) mayChangeRoles() bool {
	return p.Ref == "refs/heads/"+p.Repository.DefaultBranch && (p.Forced || !p.Commits.spareRoles)
}
