package fakehub

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pull is a pull request.
type Pull struct {
	Issue
	Head    string
	HeadSHA string
	Base    string
	Draft   bool
	Merged  bool
	Reviews []Review
}

// NewPull describes a pull request to open.
type NewPull struct {
	Title string
	Body  string
	// From is the fork that holds the Head branch, or nil for the repository itself.
	From *Repo
	Head string
	// Base is the default branch if empty.
	Base  string
	Draft bool
}

// pull is what a subject has besides if it is a pull request.
type pull struct {
	from       *Repo
	head, base string
	draft      bool
	diff       comparison
	// baseSeen is the last head of the base that was announced.
	baseSeen    string
	mergedBy    string
	mergeCommit string
	reviews     []Review
	remarks     []remark
}

// OpenPull has login open a pull request, and returns its number.
func (r *Repo) OpenPull(login string, p NewPull) (number int) {
	r.hub.act("open a pull request from "+p.Head, func() error {
		p.Base = cmp.Or(p.Base, r.defaultBranch)
		s, err := r.openPull(login, p)
		if err == nil {
			number = s.Number
		}
		return err
	})
	return number
}

// Merge has login merge a pull request with a merge commit. It needs git 2.38.
func (r *Repo) Merge(login string, number int) {
	r.actOn("merge", number, func(s *subject) error {
		if s.pull == nil || s.Closed {
			return errors.New("it is not an open pull request")
		}
		base := r.Head(s.pull.base)
		commit, err := s.mergeInto(base)
		if err != nil {
			return err
		}
		s.pull.mergedBy, s.pull.mergeCommit = login, commit
		_, err = r.git("update-ref", "refs/heads/"+s.pull.base, s.pull.mergeCommit, base)
		return errors.Join(err, s.setClosed(login, true), r.branchesMoved(login))
	})
}

// Enqueue has login add a pull request to the merge queue, behind all that were added before, and returns the
// commit to check. It sends merge_group.checks_requested.
func (r *Repo) Enqueue(login string, number int) (commit string) {
	r.actOn("enqueue", number, func(s *subject) (err error) {
		if s.pull == nil || s.Closed {
			return errors.New("it is not an open pull request")
		}
		base := cmp.Or(r.queueTip, r.Head(s.pull.base))
		if commit, err = s.mergeInto(base); err != nil {
			return err
		}
		r.queueTip = commit
		r.emit("merge_group", "checks_requested", login, field("merge_group", join(
			field("head_sha", commit), field("head_ref", fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", s.pull.base, number, base)),
			field("base_sha", base), field("base_ref", "refs/heads/"+s.pull.base), r.headCommitJSON(commit))))
		return nil
	})
	return commit
}

// Dequeue empties the merge queue, merging nothing.
func (r *Repo) Dequeue() {
	defer r.hub.change()()
	r.queueTip = ""
}

// mergeInto returns a new commit, on no branch, that merges the pull request into base.
func (s *subject) mergeInto(base string) (string, error) {
	r, head := s.repo, s.pull.diff.head
	tree, err := r.git("merge-tree", "--write-tree", base, head)
	if err != nil {
		return "", err
	}
	commit, err := r.git("commit-tree", "-p", base, "-p", head, "-m", fmt.Sprintf("Merge pull request #%d", s.Number), strings.TrimSpace(tree))
	return strings.TrimSpace(commit), err
}

// Pulls returns every pull request, open or not, oldest first.
func (r *Repo) Pulls() []Pull {
	defer r.hub.view()()
	var pulls []Pull
	for _, s := range r.pulls() {
		p := s.pull
		pulls = append(pulls, Pull{
			Issue: s.snapshot(), Head: p.head, HeadSHA: p.diff.head, Base: p.base,
			Draft: p.draft, Merged: p.mergedBy != "", Reviews: slices.Clone(p.reviews),
		})
	}
	return pulls
}

func (r *Repo) pulls() []*subject {
	return filter(r.subjects, func(s *subject) bool { return s.pull != nil })
}

func (r *Repo) openPulls() []*subject {
	return filter(r.pulls(), func(s *subject) bool { return !s.Closed })
}

func (r *Repo) openPull(login string, req NewPull) (*subject, error) {
	p := &pull{from: cmp.Or(req.From, r), head: req.Head, base: req.Base, draft: req.Draft}
	if err := checkText("PullRequest", req.Title, req.Body); err != nil {
		return nil, err
	}
	if err := r.checkBranches(p); err != nil {
		return nil, err
	}
	s := r.addSubject(login, req.Title, req.Body)
	s.pull, p.baseSeen = p, r.Head(p.base)
	if err := s.follow(); err != nil {
		return nil, err
	}
	s.emit("opened", login)
	return s, nil
}

// checkBranches refuses a pull request that GitHub would not open.
func (r *Repo) checkBranches(p *pull) error {
	custom := func(format string, args ...any) error {
		return invalid(problem{Resource: "PullRequest", Code: "custom", Message: fmt.Sprintf(format, args...)})
	}
	base, head := r.Head(p.base), p.from.Head(p.head)
	switch {
	case base == "":
		return invalid(problem{Resource: "PullRequest", Field: "base", Code: "invalid"})
	case head == "":
		return invalid(problem{Resource: "PullRequest", Field: "head", Code: "invalid"})
	case slices.ContainsFunc(r.openPulls(), func(s *subject) bool {
		return s.pull.from == p.from && s.pull.head == p.head && s.pull.base == p.base
	}):
		return custom("A pull request already exists for %s.", p.label())
	}
	if _, err := r.git("fetch", "--quiet", p.from.dir, "refs/heads/"+p.head); err != nil {
		return err
	}
	switch mergeBase, _ := r.git("merge-base", base, head); strings.TrimSpace(mergeBase) {
	case "":
		return custom("The %s branch has no history in common with %s", p.head, p.base)
	case head:
		return custom("No commits between %s and %s", p.base, p.head)
	}
	return nil
}

func (p *pull) label() string { return p.from.owner.login + ":" + p.head }

// follow points refs/pull/N/head at the head branch and measures the pull request again.
func (s *subject) follow() (err error) {
	r, p, ref := s.repo, s.pull, fmt.Sprintf("refs/pull/%d/head", s.Number)
	if _, err := r.git("fetch", "--quiet", p.from.dir, "+refs/heads/"+p.head+":"+ref); err != nil {
		return err
	}
	p.diff, err = r.compareCommits(r.Head(p.base), r.resolve(ref))
	return err
}

// branchesMoved brings the pull requests from r's branches up to date, after login changed some of them.
func (r *Repo) branchesMoved(login string) error {
	r.pushed = r.hub.stamp()
	open := r.openPulls()
	r.announcePushes(login, open)
	if r.parent != nil {
		open = append(open, r.parent.openPulls()...)
	}
	var errs []error
	for _, s := range filter(open, func(s *subject) bool { return s.pull.from == r }) {
		switch before, after := s.pull.diff.head, r.Head(s.pull.head); after {
		case before:
		case "":
			errs = append(errs, s.setClosed(login, true))
		default:
			errs = append(errs, s.follow())
			s.emit("synchronize", login, field("before", before), field("after", s.pull.diff.head))
		}
	}
	return errors.Join(errs...)
}

// announcePushes sends a push for each of the pull requests' bases that has moved. GitHub sends one for every
// branch, but Paddock acts on no other.
func (r *Repo) announcePushes(login string, open []*subject) {
	heads := map[string]string{}
	for _, s := range open {
		p := s.pull
		head, known := heads[p.base]
		if !known {
			head = r.Head(p.base)
		}
		if !known && head != "" && head != p.baseSeen {
			r.emit("push", "", login, field("ref", "refs/heads/"+p.base), field("before", p.baseSeen), field("after", head),
				each(false, "created", "deleted", "forced"), nulls("base_ref", "head_commit"), field("commits", []document{}),
				field("compare", r.htmlURL()+"/compare/"+p.baseSeen+"..."+head), field("pusher", field("name", login)))
		}
		heads[p.base], p.baseSeen = head, head
	}
}
