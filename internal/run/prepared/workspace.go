package prepared

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

// setupAge is how long set-up's results stand. What it fetches without a pinned version may have moved on.
const setupAge = 24 * time.Hour

// Workspace is the record of a prepared workspace.
type Workspace struct {
	// Role prepared it at Commit, with the programs that Toolchain stands for.
	Role      string `json:"role"`
	Commit    string `json:"commit"`
	Toolchain string `json:"toolchain,omitempty"`
	// Created is when the first of the workspaces was saved from which this one has its cache.
	Created time.Time `json:"created"`
	Saved   time.Time `json:"saved"`
	// Cache is the part of Size that [workspace.CacheDir] has.
	Size  Size `json:"size"`
	Cache Size `json:"cache"`
	// CacheOnly, if set, says why set-up must run in every session. The tree then has only [workspace.CacheDir].
	CacheOnly string `json:"cache_only,omitempty"`
	// Overlay says that it is worth an overlay, and that the host could make one.
	Overlay bool `json:"overlay,omitempty"`

	// The rest of a whole workspace: what was done to it, what that read, and git's settings afterwards.
	Steps     []workspace.Step `json:"steps,omitempty"`
	Needs     workspace.Needs  `json:"needs"`
	LeftOut   []string         `json:"left_out,omitempty"`
	Inputs    Inputs           `json:"inputs"`
	GitConfig string           `json:"git_config,omitempty"`

	// Tree and Unsynced are the store's. Unsynced names the boot during which the tree may be only in memory.
	Tree     string `json:"tree"`
	Unsynced string `json:"unsynced,omitempty"`
}

// Stale says why the workspace cannot be moved by the changes and used as it is, or returns "".
func (w *Workspace) Stale(toolchain string, changes []workspace.Difference) string {
	switch {
	case w.CacheOnly != "":
		return w.CacheOnly
	case len(w.Steps) == 0:
	case time.Since(w.Saved) > setupAge:
		return "it last ran more than a day ago"
	case toolchain != w.Toolchain:
		return "the installed programs have changed"
	}
	for _, change := range changes {
		// Nothing shows that set-up has looked for a file which was not there.
		if change.Special || len(w.Steps) > 0 && (!change.Edit || w.Inputs.All || slices.Contains(w.Inputs.Paths, change.Path)) {
			return fmt.Sprintf("%.200q has changed", change.Path)
		}
	}
	return ""
}

// Size is how much a tree holds.
type Size struct {
	Bytes int64 `json:"bytes"`
	Files int64 `json:"files"`
}

func (s Size) exceeds(limit Size) bool { return s.Bytes > limit.Bytes || s.Files > limit.Files }

// WorthOverlay reports whether a copy would take long enough to be noticed.
func (s Size) WorthOverlay() bool { return s.exceeds(Size{Bytes: 64 << 20, Files: 2000}) }
