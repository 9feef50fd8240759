package dispatch

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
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
		return j.repo.CommentOnce(ctx, number, report.Marker(key), report.BrokenRolesNotice(key, problems))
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
	return j.repo.CommentOnce(ctx, number, report.Marker(key), report.RefusalNotice(key, role, cause))
}

// targetsARole guesses whether an event was meant to start something, when a broken file hides the
// roles. It keeps that file from being reported on every label and comment in the repository.
func (j *job) targetsARole(event webhook.Event, files rolefiles.Files) bool {
	if len(j.settings.Roles.Match(event)) > 0 {
		return true
	}
	word := string(event.Kind)
	if event.Label != "" {
		word = event.Label
	} else if words := strings.Fields(event.Comment.Body); len(words) > 0 {
		word = words[0]
	}
	word = strings.ToLower(word)
	// Dropping NULs makes UTF-16 searchable.
	text := bytes.ToLower(bytes.ReplaceAll(slices.Concat(files.Organisation.Data, files.Repository.Data), []byte{0}, nil))
	if event.Kind == webhook.CommentCreated && !strings.ContainsAny(word[:1], "/@!") {
		word = "comment: " + word
	}
	return strings.Contains(word, "paddock") || bytes.Contains(text, []byte(word))
}
