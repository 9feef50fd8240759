package publish

import (
	"cmp"
	"context"
	"errors"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// maxSearched is how far back a status comment is looked for. Nobody would find one beyond that.
const maxSearched = 1000

// writeStatus gives the session its entry in the status comment of its subject.
func (r reporter) writeStatus(ctx context.Context) error {
	s, described := r.lease.Session, r.describeStatus()
	return r.editStatus(ctx, s.ID, s.Subject.Number, func(current status) error {
		entry := report.StatusEntry(described, s.Subject.Number)
		// A review speaks for itself, unless the comment still says something else of the role.
		if described.Reviewed && report.Uneventful(described) {
			entry.Text = report.SeeReview(s.Role.Name)
			_, shown := current.entries.Of(s.ID)
			if latest, found := current.entries.Latest(s.Role.Name); !shown && (!found || latest.Text == entry.Text) {
				return nil
			}
		}
		return r.putEntry(ctx, record.WriteStatus, current, entry)
	})
}

// describeStatus leaves out the agent's words if they are quoted elsewhere.
func (r reporter) describeStatus() report.Session {
	s, described := r.lease.Session, r.describe()
	if s.Outputs.Result.Made() || s.Outputs.Pull.ID == 0 && s.Outputs.Result.Abandoned == "" && onlyInThreads(s.Addressed()) {
		described.Summary = ""
	}
	return described
}

// intendProgress saves the intent to show an unfinished session in the status comment, and returns the write.
// That need not be recorded, since every edit begins by looking for the comment.
func (r reporter) intendProgress() (write func(context.Context) error, _ error) {
	s := r.lease.Session
	number, intent := s.Subject.Number, s.Outputs.Status
	entry := report.StatusEntry(r.describeStatus(), number)
	intent.Intended, intent.Digest = true, ""
	if err := r.save(record.Wrote{Step: record.WriteStatus, Write: intent}); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		return r.editStatus(ctx, entry.Session, number, func(current status) error {
			body := current.entries.With(entry)
			switch shown, _ := current.entries.Of(entry.Session); {
			case shown.Text == entry.Text:
				return nil
			case !r.lease.Current():
				return errors.New("the session may be another worker's by now")
			case current.id != 0:
				return r.repo.Comments().Edit(ctx, current.id, body)
			}
			_, err := r.repo.Comments().Create(ctx, number, body)
			return err
		})
	}, nil
}

// writeResult quotes the agent where people will look for that, if it is not in the subject's status comment.
func (r reporter) writeResult(ctx context.Context) error {
	s, described := r.lease.Session, r.describe()
	if err := r.answerThreads(ctx, described); err != nil {
		return err
	}
	switch pull := int(s.Outputs.Pull.ID); {
	case pull == 0:
		return r.reply(ctx, described)
	case pull == s.Subject.Number:
		return nil
	case s.Outcome == roles.PROpened && len(handOffs(s)) > 0 && report.Uneventful(described):
		return nil // The description is new, and the next role has the next word.
	default:
		return r.editStatus(ctx, s.ID, pull, func(current status) error {
			return r.putEntry(ctx, record.WriteResult, current, report.StatusEntry(described, pull))
		})
	}
}

// status is the status comment of an issue or pull request, as GitHub has it. It may not exist yet.
type status struct {
	located
	number  int
	entries report.Status
}

// findStatus returns the newest status comment or, among the several that the first release left, the session's own.
func findStatus(ctx context.Context, repo *github.Repo, session string, number int) (status, error) {
	newest := status{number: number}
	bot, err := repo.People().BotLogin(ctx)
	if err != nil {
		return newest, err
	}
	history, err := repo.Comments().History(ctx, number)
	if err != nil {
		return newest, err
	}
	searched := 0
	for comment, err := range history.NewestFirst() {
		if searched++; err != nil || searched > maxSearched {
			return newest, err
		}
		if comment.Author != bot {
			continue
		}
		found := status{located{comment.ID, comment.URL}, number, report.ParseStatus(comment.Body)}
		if _, own := found.entries.Of(session); own {
			return found, nil
		}
		if newest.id == 0 && len(found.entries) > 0 {
			newest = found
		}
	}
	return newest, nil
}

// editStatus calls edit with a status comment that no other session changes meanwhile.
func (r reporter) editStatus(ctx context.Context, session string, number int, edit func(status) error) error {
	unlock, err := r.lease.LockStatus(ctx, number)
	if err != nil {
		return err
	}
	defer unlock()
	current, err := findStatus(ctx, r.repo, session, number)
	if err != nil {
		return err
	}
	return edit(current)
}

func (r reporter) putEntry(ctx context.Context, step record.Step, current status, entry report.Entry) error {
	progress := r.lease.Session.Output(step)
	progress.ID, progress.URL, progress.Intended = current.id, current.url, false // It has just been looked for.
	return r.put(ctx, step, progress, comment{repo: r.repo, number: current.number, body: current.entries.With(entry), own: entry.Text})
}

// comment is known by its author and by the marker that its body starts with.
type comment struct {
	repo      *github.Repo
	number    int
	key, body string
	// own is the session's part of a body that it shares.
	own string
}

func (c comment) content() string { return cmp.Or(c.own, c.body) }

func (c comment) find(ctx context.Context) (located, error) {
	found, _, err := c.repo.Comments().Own(ctx, c.number, report.Marker(c.key))
	return located{found.ID, found.URL}, err
}

func (c comment) create(ctx context.Context) (located, error) {
	created, err := c.repo.Comments().Create(ctx, c.number, c.body)
	return located{created.ID, created.URL}, err
}

func (c comment) update(ctx context.Context, id int64) error {
	return c.repo.Comments().Edit(ctx, id, c.body)
}
