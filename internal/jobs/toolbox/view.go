package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/webhook"
)

// entries is what a view shows, fetched as it is needed.
type entries = iter.Seq2[prompt.Entry, error]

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
func historyEntries[T any](history github.History[T], show func(*T) prompt.Entry) entries {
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
	bot string
	// vouched is the issue or pull request as it stood when this session, or its chain, was triggered
	// on it. What an outsider wrote there later stays out, as it does from the prompt.
	vouched webhook.Subject
}

func (t *Toolbox) viewer(ctx context.Context, number int) (viewer, error) {
	bot, err := t.Repo.Login(ctx)
	for _, subject := range []webhook.Subject{t.Session.Subject, t.Session.Origin} {
		if subject.Number == number {
			return viewer{bot, subject}, err
		}
	}
	return viewer{bot: bot}, err
}

// writing is a comment, a review or a description.
type writing interface {
	GetUser() *gogithub.User
	GetBody() string
	GetAuthorAssociation() string
}

func (v viewer) entry(part string, w writing, changed gogithub.Timestamp) prompt.Entry {
	author := prompt.AuthorOf(w.GetUser().GetLogin(), w.GetAuthorAssociation(), v.bot)
	if author.Standing == prompt.Outsider && !v.vouched.AsOf.IsZero() && changed.After(v.vouched.AsOf) {
		return prompt.Entry{Part: "left out", Author: author, Text: "It was written or edited after this session was triggered."}
	}
	return prompt.Entry{Part: part, Author: author, Text: w.GetBody(), Markdown: true}
}

func (v viewer) heading(title string, description writing, facts ...string) entries {
	body := v.entry("description", description, gogithub.Timestamp{})
	// Only a writer can change what Paddock wrote, and a hand-off does not carry it.
	if v.vouched.Number != 0 && body.Author.Standing != prompt.Self {
		title, body.Text = v.vouched.Title, v.vouched.Body
	}
	return fixed(
		prompt.Title(body.Author, title),
		prompt.Entry{Part: "facts", Text: strings.Join(facts, "\n")},
		body)
}

func labelFact(labels []*gogithub.Label) string {
	names := make([]string, len(labels))
	for i, label := range labels {
		names[i] = label.GetName()
	}
	return "labels: " + cmp.Or(strings.Join(names, ", "), "none")
}

// Issue is the tool issue_view.
func (t *Toolbox) Issue(ctx context.Context, number, page int) (string, error) {
	number = cmp.Or(number, t.Session.Subject.Number)
	v, err := t.viewer(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	issue, _, err := t.Repo.API.Issues.Get(ctx, t.Repo.Owner, t.Repo.Name, number)
	if err != nil {
		return t.answer("", err)
	}
	kind := "issue"
	if issue.IsPullRequest() {
		kind = "pull request"
	}
	facts := []string{fmt.Sprintf("%s #%d, %s", kind, number, issue.GetState()), labelFact(issue.Labels)}
	if slices.Contains(t.Session.Role.Tools, labelTool) {
		var known []*gogithub.Label
		for label, err := range t.Repo.Labels(ctx) {
			if err != nil {
				return t.answer("", err)
			}
			known = append(known, label)
		}
		facts = append(facts, "the repository's "+labelFact(known))
	}
	comments, err := t.Repo.CommentHistory(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	facts = append(facts, historyFact("comments", comments))
	return t.answer(prompt.Page(joined(v.heading(issue.GetTitle(), issue, facts...), historyEntries(comments, v.commentEntry)), page))
}

// pull returns a pull request by its number, or else the session's own.
func (t *Toolbox) pull(ctx context.Context, number int) (*gogithub.PullRequest, error) {
	if number == 0 && t.Session.Subject.Pull {
		number = t.Session.Subject.Number
	}
	if number = cmp.Or(number, t.Session.Run.Checkout.Pull); number == 0 {
		return nil, fmt.Errorf("#%d is an issue that has no pull request yet; give a number", t.Session.Subject.Number)
	}
	pull, _, err := t.Repo.API.PullRequests.Get(ctx, t.Repo.Owner, t.Repo.Name, number)
	return pull, err
}

// Pull is the tool pr_view.
func (t *Toolbox) Pull(ctx context.Context, number int, part string, page int) (string, error) {
	pull, err := t.pull(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	number = pull.GetNumber()
	v, err := t.viewer(ctx, number)
	if err != nil {
		return t.answer("", err)
	}
	var shown entries
	switch part {
	case "diff":
		shown = listed(t.Repo.Files(ctx, number), fileEntry)
	case "reviews":
		if shown, err = t.reviewEntries(ctx, v, number); err != nil {
			return t.answer("", err)
		}
	case "checks":
		shown = listed(t.Repo.AllChecks(ctx, pull.GetHead().GetSHA()), checkEntry)
	default:
		shown = v.heading(pull.GetTitle(), pull, pullFacts(pull)...)
	}
	text, err := prompt.Page(shown, page)
	if head, start := pull.GetHead().GetSHA(), t.Session.Run.Checkout; number == t.Session.Subject.Number && start.OnHead && head != start.Start {
		text = fmt.Sprintf("This is the pull request at %s. Your clone began at %s.\n", head, start.Start) + text
	}
	return t.answer(text, err)
}

func (t *Toolbox) reviewEntries(ctx context.Context, v viewer, number int) (entries, error) {
	reviews, err := t.Repo.ReviewHistory(ctx, number)
	if err != nil {
		return nil, err
	}
	remarks, err := t.Repo.ReviewCommentHistory(ctx, number)
	if err != nil {
		return nil, err
	}
	facts := fixed(prompt.Entry{Part: "facts", Text: historyFact("reviews", reviews) + "\n" + historyFact("comments on lines", remarks)})
	return joined(facts, joined(historyEntries(reviews, v.reviewEntry), historyEntries(remarks, v.remarkEntry))), nil
}

func pullFacts(pull *gogithub.PullRequest) []string {
	state := pull.GetState()
	if pull.GetMerged() {
		state = "merged"
	} else if pull.GetDraft() {
		state += ", a draft"
	}
	return []string{
		fmt.Sprintf("pull request #%d, %s", pull.GetNumber(), state),
		fmt.Sprintf("from %s at %s into %s", pull.GetHead().GetLabel(), pull.GetHead().GetSHA(), pull.GetBase().GetRef()),
		fmt.Sprintf("%d files changed, +%d -%d", pull.GetChangedFiles(), pull.GetAdditions(), pull.GetDeletions()),
		labelFact(pull.Labels),
		"other parts: diff, reviews, checks; issue_view has the comments",
	}
}

func fileEntry(file *gogithub.CommitFile) prompt.Entry {
	name := file.GetFilename()
	if from := file.GetPreviousFilename(); from != "" {
		name = from + " -> " + name
	}
	patch := cmp.Or(file.GetPatch(), "GitHub shows no diff for this file. Use git in your clone.")
	return prompt.Entry{Part: "diff", Text: fmt.Sprintf("%s (%s, +%d -%d)\n%s", name, file.GetStatus(), file.GetAdditions(), file.GetDeletions(), patch)}
}

func (v viewer) commentEntry(c *gogithub.IssueComment) prompt.Entry {
	return v.entry("comment", c, c.GetUpdatedAt())
}

func (v viewer) reviewEntry(r *gogithub.PullRequestReview) prompt.Entry {
	return v.entry(fmt.Sprintf("review of %.12s: %s", r.GetCommitID(), strings.ToLower(r.GetState())), r, r.GetSubmittedAt())
}

func (v viewer) remarkEntry(c *gogithub.PullRequestComment) prompt.Entry {
	part := fmt.Sprintf("comment on %s:%d", c.GetPath(), c.GetLine())
	if c.GetLine() == 0 {
		part = fmt.Sprintf("comment on an earlier version of %s:%d", c.GetPath(), c.GetOriginalLine())
	}
	return v.entry(part, c, c.GetUpdatedAt())
}

func checkEntry(check *gogithub.CheckRun) prompt.Entry {
	text := fmt.Sprintf("%s: %s", check.GetName(), cmp.Or(check.GetConclusion(), check.GetStatus()))
	if isJob(check) {
		text += fmt.Sprintf(" (job_id %d)", check.GetID())
	}
	return prompt.Entry{Part: "check", Text: text + "\n" + check.GetOutput().GetTitle()}
}
