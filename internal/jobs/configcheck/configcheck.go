// Package configcheck reviews a pull request's change to the files that shape a sandbox, in a check run:
// the roles file, and the definitions of the images that roles build. It reads them through GitHub's API,
// and runs nothing.
package configcheck

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// ApproveButton identifies the button with which an admin accepts a wider change.
const ApproveButton = "approve-config"

const name = "paddock / config"

// Checker checks the commits of one repository.
type Checker struct {
	Repo *github.Repo
	// Roles are the operator's, for this repository.
	Roles *roles.Set
	// For returns the operator's settings for any repository, by its full name.
	For func(repository string) *config.Config
	// Always asks for a check even of a commit that leaves the roles file as it is.
	Always bool
}

// Run checks a pull request's head, if it changes the roles or every pull request is to be checked.
func (c Checker) Run(ctx context.Context, commit, delivery string) error {
	compared, err := c.compare(ctx, commit)
	if err != nil {
		return err
	}
	return c.writeIfDue(ctx, commit, compared, ID{Delivery: delivery, Digest: compared.digest()})
}

func (c Checker) writeIfDue(ctx context.Context, commit string, compared change, id ID) error {
	if len(compared.touched) == 0 && !c.Always {
		zerolog.Ctx(ctx).Info().Str("commit", commit).Msg("the roles file is untouched")
		return nil
	}
	return c.write(ctx, commit, compared, id)
}

// Rerun checks a commit again. An approval holds only if the change is still the one that the
// earlier check showed: the default branch or the operator's roles may have changed since.
func (c Checker) Rerun(ctx context.Context, commit, delivery string, earlier ID) error {
	compared, err := c.compare(ctx, commit)
	if err != nil {
		return err
	}
	id := ID{Delivery: delivery, Digest: compared.digest(), RefusedTo: earlier.RefusedTo}
	if id.Digest == earlier.Digest {
		id.ApprovedBy = earlier.ApprovedBy
	}
	return c.write(ctx, commit, compared, id)
}

// write creates a new check run each time, since GitHub only ever adds to a run's annotations.
func (c Checker) write(ctx context.Context, commit string, compared change, id ID) error {
	for run, err := range c.Repo.Checks().Own(ctx, commit, name) {
		if err != nil {
			return err
		}
		earlier, _ := ParseID(run.ExternalID)
		if earlier.Delivery == id.Delivery {
			return nil
		}
		// An approval is for the commit, so a late or repeated event does not take it back.
		if earlier.Digest == id.Digest && id.ApprovedBy == "" {
			id.ApprovedBy = earlier.ApprovedBy
		}
	}
	compared.ApprovedBy, compared.RefusedTo = id.ApprovedBy, id.RefusedTo
	output, annotations := report.ConfigCheck(compared.Config)
	run := github.CheckDraft{
		Name: name, Commit: commit, ExternalID: id.String(), Status: "completed", Conclusion: "success",
		Title: output.Title, Summary: output.Summary, Text: output.Text,
	}
	switch {
	case compared.Fails():
		run.Conclusion = "failure"
	case compared.relation == roles.Wider && id.ApprovedBy == "":
		run.Conclusion = "action_required"
		run.Buttons = []github.Button{
			{Label: report.ApproveButton, Description: "Admins: accept the wider access", Identifier: ApproveButton},
		}
	}
	for _, note := range annotations {
		run.Annotations = append(run.Annotations, github.Annotation{Path: note.Path, Line: note.Line, Level: note.Level, Message: note.Message})
	}
	_, err := c.Repo.Checks().Create(ctx, run)
	if err == nil {
		zerolog.Ctx(ctx).Info().Str("commit", commit).Str("conclusion", run.Conclusion).Msg("roles file checked")
	}
	return err
}
