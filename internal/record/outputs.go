package record

import (
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/roles"
)

// Outputs is what has been written to GitHub.
type Outputs struct {
	// Check is on the commit where the session began, and HeadCheck on a later head.
	Check     Write `json:"check,omitzero"`
	HeadCheck Write `json:"head_check,omitzero"`
	// Status is the session's entry in the status comment of its subject. Result is that on another pull request, or a reply.
	Status Write `json:"status,omitzero"`
	Result Write `json:"result,omitzero"`
	// Description is the update of the title and the body of a pull request that an earlier session opened.
	Description Write `json:"description,omitzero"`
	// Label is the removal of the labels that started the session.
	Label Write `json:"label,omitzero"`

	// Push has the commit that was pushed. Pull's ID is the pull request's number.
	Push Write `json:"push,omitzero"`
	Pull Write `json:"pull,omitzero"`
	// Pushed is zero unless this record saw the push being made.
	Pushed Pushed `json:"pushed,omitzero"`
	// Receipt's Digest is the id of the key that signed it.
	Receipt Write `json:"receipt,omitzero"`
	// Draft has the pull request's number as its ID if the session made that a draft, kept it one or undid that.
	Draft Write `json:"draft,omitzero"`
	// Signed has the head of the work once it has been signed.
	Signed Write `json:"signed,omitzero"`
	// Made maps the work's git objects to those that GitHub has made for them, while that goes on.
	Made map[string]string `json:"made,omitempty"`

	// Diff is zero unless the [DiffStream] has the work as it stands.
	Diff Diff `json:"diff,omitzero"`
	// Preview is set while the work waits for approval, and ApprovedBy once it has it.
	Preview    Preview `json:"preview,omitzero"`
	ApprovedBy string  `json:"approved_by,omitempty"`
	// Forced says that the operator asked for the work to be pushed, however the session ended.
	Forced bool `json:"insisted,omitempty"`
	// KeepOnly says that the work was bundled late, for an export, and nobody has asked for a push.
	KeepOnly bool `json:"keep_only,omitempty"`
	// Recalled is the outcome that GitHub's reports showed already, when the store was behind them.
	Recalled roles.Outcome `json:"recalled,omitempty"`
}

// Preview is as much of a session's work as a check run can show.
type Preview struct {
	Head      string                 `json:"head,omitempty"`
	Files     []workspace.FileChange `json:"files"`
	FileCount int                    `json:"file_count"`
	Patch     string                 `json:"patch"`
	// Whole says that Patch was not cut short.
	Whole bool `json:"whole"`
}

// Diff describes the [DiffStream]. As a [Result] it says that the stream has been written.
type Diff struct {
	Head string `json:"head"`
	// Cut says that the stream has only the start of it.
	Cut bool `json:"cut,omitempty"`
}

func (r Diff) apply(s *Session) { s.Outputs.Diff = r }

// Write is the progress of one effect on GitHub.
type Write struct {
	// Intended is saved before the request is sent. After that the thing may exist, although ID is
	// zero, and must be looked for before it is created.
	Intended bool   `json:"intended,omitempty"`
	ID       int64  `json:"id,omitempty"`
	URL      string `json:"url,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Digest identifies what was last written, so that it is not written again.
	Digest string `json:"digest,omitempty"`
	// Failures counts the failed tries, and Abandoned says why the write was given up.
	Failures  int    `json:"setbacks,omitempty"`
	Abandoned string `json:"abandoned,omitempty"`
}

// Made reports whether the write has been made, with some content.
func (w Write) Made() bool { return w.Digest != "" }

// Pending reports whether the write has been neither made nor given up.
func (w Write) Pending() bool { return !w.Made() && w.Abandoned == "" }

// Output returns the progress of the write that a step makes, which is zero for a step that makes none.
func (s *Session) Output(step Step) Write {
	if write := s.output(step); write != nil {
		return *write
	}
	return Write{}
}

func (s *Session) output(step Step) *Write {
	out := &s.Outputs
	switch step {
	case SendPost:
		if post := s.nextPost(); post != nil {
			return &post.Write
		}
		return nil
	case Check, Push:
		return &out.Push
	case SignReceipt:
		return &out.Receipt
	case CheckSignature:
		return &out.Signed
	case OpenPull:
		return &out.Pull
	case DescribePull:
		return &out.Description
	case SetDraft:
		return &out.Draft
	case SendReply:
		if reply := s.nextReply(); reply != nil {
			return &reply.Write
		}
		return nil
	case RemoveLabels:
		return &out.Label
	case WriteHeadCheck:
		return &out.HeadCheck
	case WriteCheck:
		return &out.Check
	case WriteResult:
		return &out.Result
	case WriteStatus:
		return &out.Status
	default:
		return nil
	}
}
