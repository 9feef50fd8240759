package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
)

func commitLocally(ctx context.Context, t *trial, parent string, files []workspace.File) (string, error) {
	return t.git.Commit(ctx, parent, t.bot.Name+" <"+t.bot.Email+">", title, files)
}

// commitOnGitHub has GitHub make and sign a commit, and fetches it although no branch has it.
func commitOnGitHub(ctx context.Context, t *trial, parent string, files []workspace.File) (none github.Commit, _ error) {
	tree, err := t.git.Tree(ctx, parent)
	if err != nil {
		return none, err
	}
	entries := make([]github.TreeEntry, len(files))
	for i, f := range files {
		entries[i] = github.TreeEntry{Path: f.Path, Mode: f.Mode}
		switch {
		case f.Mode == "":
			entries[i].Mode = "100644"
		case len(f.Content) > 0 && !slices.Contains(f.Content, 0):
			entries[i].Content = string(f.Content)
		default:
			t.awaitTurn(ctx)
			if entries[i].SHA, err = t.repo.Objects().CreateBlob(ctx, f.Content); err != nil {
				return none, err
			}
		}
	}
	t.awaitTurn(ctx)
	if tree, err = t.repo.Objects().CreateTree(ctx, tree, entries); err != nil {
		return none, err
	}
	t.awaitTurn(ctx)
	commit, err := t.repo.Objects().CreateCommit(ctx, title, tree, []string{parent})
	if err != nil {
		return none, err
	}
	if err := t.git.FetchCommit(ctx, t.repo.Remote(), commit.SHA); err != nil {
		return none, fmt.Errorf("fetch a commit that no branch has: %w", err)
	}
	return commit, nil
}

// trySigning assumes that GitHub's API reproduces every kind of change, and signs the commit.
func trySigning(ctx context.Context, t *trial) (err error) {
	if t.made.head == "" {
		return errSkipped
	}
	files := []workspace.File{
		{Path: t.name + "/doomed.txt"},
		{Path: t.name + "/new.txt", Mode: "100644", Content: []byte("café\r\n")},
		{Path: t.name + "/empty", Mode: "100644"},
		{Path: t.name + "/binary", Mode: "100644", Content: []byte{0, 0xff, 0xfe}},
		{Path: t.name + "/executable", Mode: "100755", Content: []byte("#!/bin/sh\n")},
	}
	if t.made.next, err = commitLocally(ctx, t, t.made.head, files); err != nil {
		return err
	}
	signed, err := commitOnGitHub(ctx, t, t.made.head, files)
	if err != nil {
		return err
	}
	ours, oursErr := t.git.Tree(ctx, t.made.next)
	theirs, theirsErr := t.git.Tree(ctx, signed.SHA)
	switch err := errors.Join(oursErr, theirsErr); {
	case err != nil:
		return err
	case ours != theirs:
		return errors.New("the API made other files than git does from the same changes")
	case signed.Verified:
		t.made.next = signed.SHA
		t.log.holds("signing", "a new, an empty, a binary, an executable and a deleted file came out exact, in a verified commit that git could fetch")
	case t.cfg.Signing.SSHKeyFile != "":
		t.log.differs("signing", "GitHub does not sign for the App (%s), so your own key is needed", t.log.redact(signed.Reason))
	default:
		return fmt.Errorf("GitHub does not sign for the App (%s); where commits must be signed, give Paddock a key under signing", signed.Reason)
	}
	return nil
}

// tryRules assumes that a branch's rules tell whether a push to it is taken.
func tryRules(ctx context.Context, t *trial) error {
	if t.made.next == "" {
		return errSkipped
	}
	branch, err := t.repo.Branches().Get(ctx, t.name)
	if err != nil {
		return err
	}
	rules, rulesErr := t.repo.Rulesets().Rules(ctx, t.name)
	guarded, err := t.repo.Rulesets().Guarded(ctx, branch)
	if err := errors.Join(rulesErr, err); err != nil {
		return err
	}
	types := make([]string, len(rules))
	for i, rule := range rules {
		types[i] = rule.Type
	}
	facts := fmt.Sprintf("its branch has protected: %t and the rules %v", branch.Flagged(), types)
	t.awaitTurn(ctx)
	err = t.git.Push(ctx, t.repo.Remote(), t.made.next, t.name)
	switch _, refused := errors.AsType[*workspace.RefusedError](err); {
	case err != nil && !refused:
		return err
	case refused && !guarded:
		t.log.broken("rules", "%s, and yet a second push was %s", facts, t.log.quote(err))
	case !refused && guarded:
		t.log.differs("rules", "%s, and yet a second push was taken", facts)
	case refused:
		t.log.holds("rules", "%s, and as foreseen a second push was %s", facts, t.log.quote(err))
	default:
		t.log.holds("rules", "%s, and as foreseen a second push was taken", facts)
	}
	return nil
}

// tryPeople assumes that a person's access can be looked up, since their association may not show it.
func tryPeople(ctx context.Context, t *trial) error {
	issues, err := t.repo.Trial().LatestIssues(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(issues, func(issue github.Issue) bool { return !strings.HasSuffix(issue.Author, "[bot]") })
	if i < 0 {
		t.log.differs("people", "not tried, since no person has opened an issue there")
		return nil
	}
	login := issues[i].Author
	t.log.hide(login, "PERSON")
	level, err := t.repo.People().Level(ctx, login)
	if err != nil {
		return err
	}
	say := t.log.holds
	if level == "none" {
		say = t.log.differs // The person may have left.
		if slices.Contains([]string{"OWNER", "COLLABORATOR"}, issues[i].Association) {
			say = t.log.broken
		}
	}
	say("people", "the author of an issue has the association %s and the access %s", issues[i].Association, level)
	return nil
}
