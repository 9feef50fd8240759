package record

import "github.com/paddock-app/paddock/internal/git/workspace"

// Pushed is what the session's own push put on its branch. As a [Result] it is that of [Push].
type Pushed struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
	// BaseMerged says that Paddock had to merge the base, so that Tree is not the one that the agent left.
	BaseMerged bool `json:"base_merged,omitempty"`
	Commits    int  `json:"commits"`
	// Files may be only the first of FileCount. Added and Deleted count the lines of all.
	Files     []workspace.FileChange `json:"files,omitempty"`
	FileCount int                    `json:"file_count"`
	Added     int                    `json:"added"`
	Deleted   int                    `json:"deleted"`
}

func (r Pushed) apply(s *Session) {
	s.Outputs.Push, s.Outputs.Pushed = Write{Intended: true, Commit: r.Commit}, r
}

// needsReceipt goes by Pushed, since Push may have a head that was only found on GitHub, which could be anybody's.
func (s *Session) needsReceipt() bool {
	out := s.Outputs
	return out.Pushed.Commit != "" && !out.Receipt.Made() && out.Receipt.Abandoned == ""
}
