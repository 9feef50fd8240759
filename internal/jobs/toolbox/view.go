package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/webhook"
)

// entries is what a view shows, fetched as it is needed.
type entries = iter.Seq2[prompt.Entry, error]

// viewTools read issues, pull requests and their logs.
type viewTools struct{ *scope }

func fixed(all ...prompt.Entry) entries {
	return func(yield func(prompt.Entry, error) bool) {
		for _, entry := range all {
			if !yield(entry, nil) {
				return
			}
		}
	}
}

func listed[T any](items iter.Seq2[T, error], show func(T) prompt.Entry) entries {
	return func(yield func(prompt.Entry, error) bool) {
		for item, err := range items {
			if !yield(show(item), err) {
				return
			}
		}
	}
}

// historyEntries keeps a short conversation in its own order. A long one begins with the newest, which an
// agent would otherwise reach only after many pages.
func historyEntries[T any](history github.History[T], show func(T) prompt.Entry) entries {
	items, whole := history.Whole()
	if !whole {
		return listed(history.NewestFirst(), show)
	}
	all := make([]prompt.Entry, len(items))
	for i, item := range items {
		all[i] = show(item)
	}
	return fixed(all...)
}

func historyFact[T any](name string, history github.History[T]) string {
	if _, whole := history.Whole(); !whole {
		return fmt.Sprintf("%s: %d, shown newest first", name, history.Total)
	}
	return fmt.Sprintf("%s: %d", name, history.Total)
}

func joined(first, second entries) entries {
	return func(yield func(prompt.Entry, error) bool) {
		for _, part := range []entries{first, second} {
			for entry, err := range part {
				if !yield(entry, err) {
					return
				}
			}
		}
	}
}

// viewer shows what people wrote on one issue or pull request.
type viewer struct {
	authorOf func(github.Content) prompt.Author
	// atTrigger is the issue or pull request as it was when this session, or its chain, was triggered
	// on it. What an outsider wrote there later stays out, as it does from the prompt.
	atTrigger webhook.Subject
	// taint is called before an outsider's text is shown.
	taint func()
}

func (t viewTools) newViewer(ctx context.Context, bot string, taint func()) viewer {
	return viewer{taint: taint, authorOf: func(c github.Content) prompt.Author {
		return prompt.AuthorOf(c.Author, t.Repo.People().Association(ctx, c.Author, c.Association), bot)
	}}
}

func (t viewTools) viewer(ctx context.Context, number int) (viewer, error) {
	bot, err := t.Repo.People().BotLogin(ctx)
	v := t.newViewer(ctx, bot, func() { t.Taint.Set(ctx) })
	for _, subject := range []webhook.Subject{t.Session.Subject, t.Session.Origin} {
		if subject.Number == number {
			v.atTrigger = subject
			return v, err
		}
	}
	t.Taint.Inherit(ctx, number)
	return v, err
}

// pullViewer is for any part of a pull request. Its code and what CI says of that are its author's, or a fork's.
func (t viewTools) pullViewer(ctx context.Context, pull github.Pull) (viewer, error) {
	v, err := t.viewer(ctx, pull.Number)
	if err != nil {
		return v, err
	}
	if v.vet(pull.Issue); pull.Head.RepoID != t.Session.Repo.ID {
		v.taint()
	}
	return v, nil
}

// vet calls taint if an issue or a pull request itself may be an outsider's.
func (v viewer) vet(issue github.Issue) {
	if (prompt.Subject{Pull: issue.IsPull, Author: v.authorOf(issue.Content)}).FromOutside() {
		v.taint()
	}
}

func (v viewer) entry(part string, w github.Content) prompt.Entry {
	author := v.authorOf(w)
	if author.Relation == prompt.Outsider && !v.atTrigger.AsOf.IsZero() && w.Updated.After(v.atTrigger.AsOf) {
		return prompt.Entry{Part: "left out", Author: author, Text: "It was written or edited after this session was triggered."}
	}
	if author.Relation == prompt.Outsider {
		v.taint()
	}
	return prompt.Entry{Part: part, Author: author, Text: w.Body, Markdown: true}
}

func (v viewer) heading(issue github.Issue, facts ...string) entries {
	issue.Updated = time.Time{} // Any activity changes it, so it says nothing of the description.
	title, body := issue.Title, v.entry("description", issue.Content)
	// Only a writer can change what Paddock wrote, and a hand-off does not carry it.
	if v.atTrigger.Number != 0 && body.Author.Relation != prompt.Self {
		title, body.Text = v.atTrigger.Title, v.atTrigger.Body
	}
	return fixed(
		prompt.Title(body.Author, title),
		prompt.Entry{Part: "facts", Text: strings.Join(facts, "\n")},
		body)
}

func labelFact(names []string) string {
	return "labels: " + cmp.Or(strings.Join(names, ", "), "none")
}

// Issue is the tool issue_view.
func (t viewTools) Issue(ctx context.Context, number, page int) (string, error) {
	number = cmp.Or(number, t.Session.Subject.Number)
	v, err := t.viewer(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	issue, err := t.Repo.Issues().Get(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	v.vet(issue)
	kind := "issue"
	if issue.IsPull {
		kind = "pull request"
	}
	facts := []string{fmt.Sprintf("%s #%d, %s", kind, number, issue.State), labelFact(issue.Labels)}
	if slices.Contains(t.Session.Role.Tools, labelTool) {
		known, _, err := t.Repo.Labels().Names(ctx)
		if err != nil {
			return t.answer("", err)
		}
		facts = append(facts, "the repository's "+labelFact(known))
	}
	comments, err := t.Repo.Comments().History(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	facts = append(facts, historyFact("comments", comments))
	return t.answer(prompt.Page(joined(v.heading(issue, facts...), historyEntries(comments, v.commentEntry)), page))
}

// pull returns a pull request by its number, or else the session's own.
func (t viewTools) pull(ctx context.Context, number int) (github.Pull, error) {
	if number == 0 && t.Session.Subject.Pull {
		number = t.Session.Subject.Number
	}
	if number = cmp.Or(number, t.Session.Run.Checkout.Pull); number == 0 {
		return github.Pull{}, fmt.Errorf("#%d is an issue that has no pull request yet; give a number", t.Session.Subject.Number)
	}
	return t.Repo.Pulls().Get(ctx, number)
}

// Pull is the tool pr_view.
func (t viewTools) Pull(ctx context.Context, number int, part string, page int) (string, error) {
	pull, err := t.pull(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	number = pull.Number
	v, err := t.pullViewer(ctx, pull)
	if err != nil {
		return t.answer("", err)
	}
	var shown entries
	switch part {
	case "diff":
		shown = listed(t.Repo.Pulls().Files(ctx, number), fileEntry)
	case "reviews":
		if shown, err = t.reviewEntries(ctx, v, number); err != nil {
			return t.answer("", err)
		}
	case "checks":
		shown = listed(t.Repo.Checks().All(ctx, pull.Head.SHA), checkEntry)
	default:
		shown = v.heading(pull.Issue, pullFacts(pull)...)
	}
	text, err := prompt.Page(shown, page)
	if head, start := pull.Head.SHA, t.Session.Run.Checkout; number == t.Session.Subject.Number && start.OnHead && head != start.Start {
		text = fmt.Sprintf("This is the pull request at %s. Your clone began at %s.\n", head, start.Start) + text
	}
	return t.answer(text, err)
}

func (t viewTools) reviewEntries(ctx context.Context, v viewer, number int) (entries, error) {
	reviews, err := t.Repo.Reviews().History(ctx, number)
	if err != nil {
		return nil, err
	}
	remarks, err := t.Repo.Threads().CommentHistory(ctx, number)
	if err != nil {
		return nil, err
	}
	facts := fixed(prompt.Entry{Part: "facts", Text: historyFact("reviews", reviews) + "\n" + historyFact("comments on lines", remarks)})
	return joined(facts, joined(historyEntries(reviews, v.reviewEntry), historyEntries(remarks, v.remarkEntry))), nil
}

func pullFacts(pull github.Pull) []string {
	state := pull.State
	if pull.Merged {
		state = "merged"
	} else if pull.Draft {
		state += ", a draft"
	}
	return []string{
		fmt.Sprintf("pull request #%d, %s", pull.Number, state),
		fmt.Sprintf("from %s at %s into %s", pull.Head.Label, pull.Head.SHA, pull.Base.Branch),
		fmt.Sprintf("%d files changed, +%d -%d", pull.ChangedFiles, pull.Additions, pull.Deletions),
		labelFact(pull.Labels),
		"other parts: diff, reviews, checks; issue_view has the comments",
	}
}

func fileEntry(file github.ChangedFile) prompt.Entry {
	name := file.Path
	if from := file.PreviousPath; from != "" {
		name = from + " -> " + name
	}
	patch := cmp.Or(file.Patch, "GitHub shows no diff for this file. Use git in your clone.")
	return prompt.Entry{Part: "diff", Text: fmt.Sprintf("%s (%s, +%d -%d)\n%s", name, file.Status, file.Additions, file.Deletions, patch)}
}

func (v viewer) commentEntry(c github.Comment) prompt.Entry {
	return v.entry("comment", c.Content)
}

func (v viewer) reviewEntry(r github.Review) prompt.Entry {
	return v.entry(fmt.Sprintf("review of %.12s: %s", r.Commit, strings.ToLower(r.State)), r.Content)
}

func (v viewer) remarkEntry(c github.ReviewComment) prompt.Entry {
	part := fmt.Sprintf("comment on %s:%d", c.Path, c.Line)
	if c.Line == 0 {
		part = fmt.Sprintf("comment on an earlier version of %s:%d", c.Path, c.OriginalLine)
	}
	return v.entry(fmt.Sprintf("%s, in thread %d", part, c.Thread), c.Content)
}

func checkEntry(check github.CheckRun) prompt.Entry {
	text := fmt.Sprintf("%s: %s", check.Name, cmp.Or(check.Conclusion, check.Status))
	if check.ActionsJob {
		text += fmt.Sprintf(" (job_id %d)", check.ID)
	}
	return prompt.Entry{Part: "check", Text: text + "\n" + check.Title}
}
