package publish

import (
	"context"

	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
)

// PublishButton identifies the button that releases work which waits for approval.
const PublishButton = "publish"

// What a check run has room to show of that work.
const (
	maxPreviewBytes = 40 << 10
	maxPreviewFiles = 100
)

// AwaitsApproval reports whether a session's work would be pushed, if only somebody approved it.
func AwaitsApproval(s *store.Session) bool {
	return deliverable(s) && s.Role.Publish == roles.OnApproval && s.Outputs.ApprovedBy == "" && !s.Outputs.Insisted
}

func (p *publication) preview(ctx context.Context, work *workspace.Work) (err error) {
	preview := store.Preview{Files: work.Files[:min(len(work.Files), maxPreviewFiles)], FileCount: len(work.Files)}
	if preview.Patch, preview.Whole, err = work.Patch(ctx, p.Run.Place.Start, maxPreviewBytes); err == nil {
		p.Outputs.Preview = preview
	}
	return err
}

// previewed reports whether a session's work waits for approval, and can be shown to whoever gives it.
func previewed(s *store.Session) bool { return AwaitsApproval(s) && s.Outputs.Preview.FileCount > 0 }

func describePreview(preview store.Preview) *report.Preview {
	described := &report.Preview{FileCount: preview.FileCount, Patch: preview.Patch, Whole: preview.Whole}
	for _, file := range preview.Files {
		described.Files = append(described.Files, report.File(file))
	}
	return described
}
