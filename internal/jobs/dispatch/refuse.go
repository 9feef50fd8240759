package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// reportLoadError comments on why the roles could not be loaded. It returns an error that is worth a retry.
func (j *job) reportLoadError(ctx context.Context, number int, err error) error {
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("nothing started: a roles file is broken")
		key := "notice-" + j.delivery
		return j.repo.AnswerOnce(ctx, number, j.thread, report.Marker(key), report.BrokenRolesNotice(key, problems))
	}
	if github.Permanent(err) {
		return j.refuse(ctx, number, "", record.Explain(err))
	}
	return err
}

// ignoreBrokenRoles drops an error that a broken roles file caused, which another try would meet again.
func ignoreBrokenRoles(ctx context.Context, err error) error {
	if _, broken := errors.AsType[roles.Problems](err); broken {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("nothing started: a roles file is broken")
		return nil
	}
	return err
}

// refuse comments on why nothing started. The role may be empty.
func (j *job) refuse(ctx context.Context, number int, role, cause string) error {
	zerolog.Ctx(ctx).Info().Str("reason", cause).Msg("nothing started")
	key := "notice-" + j.delivery
	return j.repo.AnswerOnce(ctx, number, j.thread, report.Marker(key), report.RefusalNotice(key, role, cause))
}

// explainDescription answers a person who mentions Paddock in a new issue or pull request, unless a label
// starts a role on it.
func (j *job) explainDescription(ctx context.Context, event webhook.Event, labels triggerLabels) error {
	if event.Kind != webhook.IssueOpened && event.Kind != webhook.PullOpened || event.Sender.Bot {
		return nil
	}
	bot, err := j.repo.Login(ctx)
	if err != nil || !newMessage(webhook.Comment{Body: event.Subject.Body}, "", bot).mention {
		return err
	}
	live, err := subject.ReadAfter(ctx, j.repo, event.Subject.Number, []subject.Change{subject.Requested(triggerOf(event))})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(labels, func(l github.Label) bool { return record.Trigger{Labels: live.Labels}.HasLabel(l.Name) }) {
		return nil
	}
	return j.refuse(ctx, event.Subject.Number, "", "a mention in a description starts nothing; ask in a comment, or add a role's label")
}

// targetsARole guesses whether an event was meant to start something, when a broken file hides the
// roles. It keeps that file from being reported on every label in the repository.
func (j *job) targetsARole(event webhook.Event, files rolefiles.Files) bool {
	if len(j.settings.Roles.Match(event)) > 0 {
		return true
	}
	word := strings.ToLower(cmp.Or(event.Label, string(event.Kind)))
	return strings.Contains(word, "paddock") || strings.Contains(searchable(files), word)
}

// searchable returns the text of roles files in lower case. Dropping NULs does for UTF-16.
func searchable(files rolefiles.Files) string {
	return string(bytes.ToLower(bytes.ReplaceAll(slices.Concat(files.Organisation.Data, files.Repository.Data), []byte{0}, nil)))
}
